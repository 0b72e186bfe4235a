// A driver that is a Python object, behind the table of driver.h.
#pragma once

#include <torch/csrc/utils/pybind.h>

#include "driver.h"

namespace bridge {

// The table has a driver function for each method that the object defines. Call this only once.
const BgDriver* wrap_python_driver(py::object driver);

}  // namespace bridge
