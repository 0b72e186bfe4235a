// Device tensors as the host sees them, for the length of one operator.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/SmallVector.h>

#include "upload.h"

namespace bridge {

// Where the host can address a tensor's values, a host tensor is an alias and nothing is copied.
// Either way it has the device tensor's strides, offset and lazy bits, and tensors that share a
// storage on the device share one on the host. CPU tensors pass through.
class Staging {
 public:
  at::Tensor read(const at::Tensor& tensor);
  at::Tensor modify(const at::Tensor& tensor);
  // For a tensor whose elements will all be written, so nothing is downloaded. Make every `read`
  // call before writing to any staged tensor.
  at::Tensor overwrite(const at::Tensor& tensor);
  // Writes `host` back to the device tensor, and resizes that if `host` was resized.
  void commit(const at::Tensor& tensor, const at::Tensor& host, const RoundTrip& round_trip = {});
  // Whether a host tensor lies in one of the staged storages.
  bool mirrors(const at::Tensor& host) const;

 private:
  struct Mirror {
    c10::Storage device;  // kept alive, so that no later storage can reuse its address
    c10::Storage host;
    const void* data;
  };

  at::Tensor alias(const at::Tensor& tensor);
  const Mirror& mirror_of(const at::Tensor& tensor);

  c10::SmallVector<Mirror, 4> mirrors_;
};

}  // namespace bridge
