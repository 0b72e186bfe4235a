// The schema's `layouts`, with their functions in C or in Python.
#pragma once

#include <torch/csrc/utils/pybind.h>

#include "../device/layouts.h"

namespace bridge {

// Each function is an address, or a Python function. Layouts last as long as the process.
void register_layout(const std::string& name, py::object nbytes, py::object pack, py::object unpack,
                     bool contiguous);
const PrivateLayout& layout_named(const std::string& name);

// Packs a clone of the tensor and unpacks it again, for testing a layout's functions.
at::Tensor through_layout(const at::Tensor& tensor, const std::string& name);

}  // namespace bridge
