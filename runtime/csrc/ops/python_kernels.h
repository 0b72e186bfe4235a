// Generated kernels as Python sees them. kernels/loading.py reads and compiles their sources.
#pragma once

#include <torch/csrc/utils/pybind.h>

namespace bridge {

void bind_kernels(py::module_& module);

// What a launch raises if the kernel or the device lacks one of its dtypes.
inline PyObject* declined_error = nullptr;

}  // namespace bridge
