// The host's memory for a kernel's temporaries. The device's cached blocks can compete for it, so
// they are given up when there is none left.
#pragma once

#include <torch/csrc/utils/pybind.h>

namespace bridge {

at::Tensor new_host_tensor(at::IntArrayRef sizes, at::IntArrayRef strides, at::ScalarType dtype);

// Makes NumPy give up the cached blocks too, in a `contextvars.Context`.
void let_numpy_reclaim(py::handle context);

}  // namespace bridge
