// Which tensors of a call share elements with one that its kernel writes.
#pragma once

#include "call.h"

namespace bridge {

// Whether the same bytes are the same value to both.
bool read_alike(const at::Tensor& a, const at::Tensor& b);
// Whether two tensors are the same values in the same places.
bool same_elements(const at::Tensor& a, const at::Tensor& b);

// How one tensor stands to the others, in the pairs of which the kernel writes at least one.
struct Sharing {
  bool has_twin = false;       // another has the same elements
  bool overlaps = false;       // another, of the same dtype, has some of them
  bool overwritten = false;    // the kernel writes both it and another that has some of them
  bool reinterpreted = false;  // the same, and that one has another dtype or lazy bit
};

class Aliases {
 public:
  explicit Aliases(const Call& call);

  Sharing of(const at::Tensor& tensor) const;

 private:
  std::map<const c10::TensorImpl*, Sharing> shared_;
};

}  // namespace bridge
