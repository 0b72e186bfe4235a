// Copies between tensors of any device, dtype and layout.
#pragma once

#include <ATen/core/Tensor.h>

namespace bridge {

void copy_tensor(const at::Tensor& destination, const at::Tensor& source,
                 bool non_blocking = false);

}  // namespace bridge
