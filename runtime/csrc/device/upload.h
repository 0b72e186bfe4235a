// Writing a strided tensor to a device that the host reaches only by copies.
#pragma once

#include <ATen/core/Tensor.h>

namespace bridge {

// If set, it is called when an upload must first download the destination, to preserve the bytes
// between its elements.
using RoundTrip = std::function<void()>;

// `host` has the tensor's sizes and strides. The bytes between the elements are preserved on the
// device, where another stream or thread may be writing them. The upload has finished on return.
void upload_elements(const at::Tensor& tensor, const at::Tensor& host, const RoundTrip& round_trip);

}  // namespace bridge
