// Who serves each operator that PyTorch has for sparse tensors. See ops/sparse.py.
#pragma once

#include <set>
#include <string>

namespace bridge {

// Both sets hold names without overloads, such as aten::clone. PyTorch's own code serves them, and
// those in the second take tensors of several devices. Every other goes to the CPU fallback.
void register_sparse(const std::set<std::string>& on_one_device,
                     const std::set<std::string>& across_devices);

}  // namespace bridge
