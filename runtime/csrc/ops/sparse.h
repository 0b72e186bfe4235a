// Who serves each operator that PyTorch has for sparse tensors. See ops/sparse.py.
#pragma once

#include <set>
#include <string>

namespace bridge {

// The sets hold names without overloads, such as aten::clone. PyTorch's own kernels serve the
// operators in `on_one_device` and `across_devices`, and the CPU fallback serves every other sparse
// operator. `from_dense` names those that make a sparse tensor of a dense one.
void register_sparse(const std::set<std::string>& on_one_device,
                     const std::set<std::string>& across_devices, std::set<std::string> from_dense);

// Whether `register_sparse` was given the name in `from_dense`.
bool converts_to_sparse(const std::string& name);

}  // namespace bridge
