// Errors for quantized, MKL-DNN and strided nested tensors, which the device does not support.
#pragma once

#include <string>

namespace bridge {

[[noreturn]] void refuse_layout(const std::string& operator_name);

void register_refusals();

}  // namespace bridge
