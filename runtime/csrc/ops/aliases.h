// Which tensors of a call share elements with one that its kernel writes.
#pragma once

#include "call.h"

namespace bridge {

// Whether the tensors interpret bytes alike: the same dtype, conjugate bit and negative bit.
bool read_alike(const at::Tensor& a, const at::Tensor& b);
// Whether two tensors are the same view of the same storage.
bool same_elements(const at::Tensor& a, const at::Tensor& b);

// How a tensor overlaps the call's other tensors. Only pairs of which the kernel writes at least
// one tensor count.
struct Sharing {
  bool has_twin = false;       // another tensor is exactly the same view
  bool overlaps = false;       // another tensor of the same dtype shares some elements
  bool overwritten = false;    // it shares some elements with another, and both are written
  bool reinterpreted = false;  // both are written, and they differ in dtype or lazy bit
};

class Aliases {
 public:
  explicit Aliases(const Call& call);

  Sharing of(const at::Tensor& tensor) const;

 private:
  std::map<const c10::TensorImpl*, Sharing> shared_;
};

}  // namespace bridge
