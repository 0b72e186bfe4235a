#pragma once

#include <string>

namespace bridge {

// Sends an overload's AutogradPrivateUse1 calls to `target`, which has the same signature. Under
// torch.func, `x * 2` brings its 2 inside a wrapper, which PyTorch cannot pass to a kernel that is
// written in Python. This takes it out first.
void forward_autograd(const std::string& overload, const std::string& target);

}  // namespace bridge
