// Host memory for a kernel's temporaries. The device's cached blocks may be host memory too, so a
// failed allocation empties the device's cache and tries again.
#pragma once

#include <torch/csrc/utils/pybind.h>

namespace bridge {

at::Tensor new_host_tensor(at::IntArrayRef sizes, at::IntArrayRef strides, at::ScalarType dtype);

// Makes NumPy's allocations within `context`, a `contextvars.Context`, retry in the same way.
void let_numpy_reclaim(py::handle context);

}  // namespace bridge
