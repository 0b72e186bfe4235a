#pragma once

#include <pybind11/pybind11.h>

#include <string>

namespace bridge {

// Sends an overload's AutogradPrivateUse1 calls to `target`, which has the same signature. Under
// torch.func, the 2 of `x * 2` arrives as a wrapped number inside a functorch wrapper, which
// PyTorch cannot pass to a Python kernel, so it is unwrapped first.
void forward_autograd(const std::string& overload, const std::string& target);

// Makes `fallback(overload, *arguments)` the fallback of AutogradPrivateUse1. A fallback registered
// through torch.library fails an assertion in PyTorch under any dispatch mode, and therefore in
// torch.compile.
void set_autograd_fallback(pybind11::function fallback);

}  // namespace bridge
