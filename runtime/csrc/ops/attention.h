#pragma once

#include <torch/csrc/utils/pybind.h>

namespace bridge {

// `scaled_dot_product_attention` asks a C++ hook, and not an operator, which implementation to
// call. This makes the hook ask `choose`, which takes the same arguments and gives an SDPBackend.
void set_attention_choice(py::object choose);

}  // namespace bridge
