// Per-tensor metadata, as PyTorch's BackendMeta. device/metadata.py encodes each record as text.
#pragma once

#include <ATen/core/Tensor.h>

namespace bridge {

std::vector<std::string> get_metadata(const at::Tensor& tensor);
void set_metadata(const at::Tensor& tensor, std::vector<std::string> records);

// See Note [Metadata in a deep copy].
void keep_metadata_in_deep_copies();
void inherit_metadata(const at::Tensor& copy);

}  // namespace bridge
