// Per-tensor metadata, as PyTorch's BackendMeta. The package decides what the strings mean.
#pragma once

#include <ATen/core/Tensor.h>

namespace bridge {

std::vector<std::string> get_metadata(const at::Tensor& tensor);
void set_metadata(const at::Tensor& tensor, std::vector<std::string> entries);

}  // namespace bridge
