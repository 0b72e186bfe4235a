#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace bridge {

// Serves a call on the CPU, if the fallback mode allows it, and counts it.
void fall_back(const c10::OperatorHandle& overload, torch::jit::Stack* stack);

// Sends the operators that have no ways of their own to the CPU.
void register_fallback();

}  // namespace bridge
