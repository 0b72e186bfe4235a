// Handles and tensors as Python drivers, device kernels and layouts see them. Needs the GIL.
#pragma once

#include <torch/csrc/utils/pybind.h>

#include "../device/gil.h"
#include "../device/layouts.h"

namespace bridge {

// Takes the class DeviceTensor of descriptions.py.
void initialize_python_sdk(py::object device_tensor_class);

// A Python driver's handles are its own objects. Those of a driver in C are integers.
inline bool handles_are_objects = false;
py::object python_handle(void* handle);

// `layout` is null for a dense tensor.
py::object device_tensor(const BgTensor& tensor, const PrivateLayout* layout);

// Implements torch.<name>.describe.
py::object describe_for_owner(const at::Tensor& tensor, bool writable);

py::object call_sdk(py::handle function, const py::tuple& arguments);

}  // namespace bridge
