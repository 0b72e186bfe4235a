// The kinds of tensor that the device does not have.
#pragma once

#include <string>

namespace bridge {

[[noreturn]] void refuse_layout(const std::string& operator_name);

void register_refusals();

}  // namespace bridge
