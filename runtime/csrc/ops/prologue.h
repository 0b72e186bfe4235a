// Runs a contract's `prologue`, which sees a call's real tensors before any way does.
#pragma once

#include "signature.h"

namespace bridge {

// Returns true if the contract's `prologue` gave the call's result, which is then on the stack.
bool run_prologue(const Signature& signature, torch::jit::Stack& stack);

}  // namespace bridge
