// Changes the behaviour of PyTorch's built-in Python functions and types. Only the CUDA adapter
// uses this.
//
// The objects are changed in place. A wrapper under the same name would not be recognised by code
// that knows them by identity: `__torch_function__`, TorchScript, Dynamo, `isinstance`, and every
// `from torch import zeros` that has already run.
#pragma once

#include <torch/csrc/utils/pybind.h>

namespace bridge {

// Each call of `target` first goes to `rewrite(args, kwargs)`, which gives the pair to use. The
// target is a built-in function or method that takes keywords, or a built-in class.
void rewrite_arguments(const py::object& target, const py::object& rewrite);

// `device.type` and `str(device)` of this backend's devices become `rewrite(text)`.
void rewrite_device_names(const py::object& rewrite);

}  // namespace bridge
