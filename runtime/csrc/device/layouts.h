// Private layouts: tensors packed as a kernel wants them. See Note [Packed and narrowed copies].
#pragma once

#include <ATen/core/DimVector.h>

#include "stored_copies.h"
#include "streams.h"

namespace bridge {

// One item of the schema's `layouts`. Its functions queue their work on the current stream.
struct PrivateLayout {
  virtual ~PrivateLayout() = default;
  virtual size_t nbytes(const BgTensor& dense) const = 0;
  virtual void pack(const BgTensor& dense, const BgTensor& packed) const = 0;
  virtual void unpack(const BgTensor& packed, const BgTensor& dense) const = 0;

  std::string name;
  bool contiguous = true;  // whether the functions need the dense tensor to be contiguous
};

// A packed copy: one view of a storage, in one layout.
struct Packed {
  Packed(const PrivateLayout& layout, const at::Tensor& view);
  bool is_of(const at::Tensor& view) const;
  // The description has the view's dtype and sizes, and the strides of a contiguous tensor.
  BgTensor describe() const;

  const PrivateLayout& layout;
  const at::ScalarType dtype;
  const at::DimVector sizes, strides, contiguous_strides;
  const int64_t offset;
  const c10::Stream stream;
  c10::Storage bytes;
  std::optional<Event> ready;
};

// Packs the tensor, unless its storage already has that packed copy. Work on the current stream may
// use the result. The tensor must not be empty, or have a conjugate or negative bit.
std::shared_ptr<const Packed> packed_copy(const at::Tensor& tensor, const PrivateLayout& layout);

// The packed copy of exactly this view, if the storage has given up its dense bytes for it.
// Otherwise null.
std::shared_ptr<const Packed> sole_packed_copy(const at::Tensor& tensor);

// A new dense tensor with the values, sizes and strides of the view that was packed.
at::Tensor unpacked(const Packed& packed);

// Makes the tensor's storage free its dense bytes whenever a packed copy covers all of it.
void keep_packed(const at::Tensor& tensor);

}  // namespace bridge
