#pragma once

#include <torch/csrc/utils/pybind.h>

namespace bridge {

// Takes the module ops/numpy_support.py.
void initialize_numpy_kernels(const py::object& support);

}  // namespace bridge
