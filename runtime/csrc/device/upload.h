// Writing a strided tensor to a device that the host reaches only by copies.
#pragma once

#include <ATen/core/Tensor.h>

namespace bridge {

// If set, it is called before an upload fetches the device's own bytes, to keep those in the gaps.
using RoundTrip = std::function<void()>;

// `host` is laid out as the tensor is. What lies between the elements is left as it is on the
// device, where another stream or thread may be writing it. The upload is done on return.
void upload_elements(const at::Tensor& tensor, const at::Tensor& host, const RoundTrip& round_trip);

}  // namespace bridge
