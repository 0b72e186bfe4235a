// The packed and narrowed copies that a storage keeps beside its dense bytes, or in their place.
//
// Note [Packed and narrowed copies]
// PyTorch assumes that a storage is dense bytes. A chip may hold int64 as int32 (a narrowed copy),
// or want a weight tiled (a packed copy). These copies belong to the storage, so views, clones and
// checkpoints need know nothing of them: all code that touches a tensor's memory calls `stored`,
// which gives dense values, and drops every packed copy on a write.
//
// A storage is "hollow" if it has only such copies and no memory at its own address. That address
// is reserved and unreadable, so it still identifies the storage, and a stray read crashes instead
// of giving wrong values.
#pragma once

#include <ATen/core/Tensor.h>

#include "dtypes.h"
#include "fork_safe_mutex.h"
#include "pending.h"

namespace bridge {

struct Packed;

struct StoredCopies {
  StoredCopies(const void* address, size_t nbytes);
  StoredCopies(const StoredCopies&) = delete;
  ~StoredCopies();

  const char* const address;
  const size_t nbytes;
  bool is_hollow = false;
  bool is_narrow = false;

  // The rest is guarded by `copies_mutex`.
  bool is_blank = false;  // nothing has been written to the storage yet
  // The dense elements of a hollow storage. Null while only the packed copy `whole`, which covers
  // the entire storage, holds them.
  c10::Storage inner;
  std::shared_ptr<const Packed> whole;
  std::vector<std::shared_ptr<const Packed>> packed;  // the oldest first
  uint64_t writes = 0;
};

// See Note [No lock around the driver].
inline ForkSafeMutex& copies_mutex = *new ForkSafeMutex();

// The storage's StoredCopies, created on first use. Null if the storage does not own its memory.
std::shared_ptr<StoredCopies> own_copies(const c10::Storage& storage);

at::Tensor find_stored(const at::Tensor& tensor, Access access);
bool find_is_hollow(const at::Tensor& tensor);

// A tensor of the same sizes and strides, whose memory holds the values in `stored_dtype`. Keep it
// until the work that uses it is queued. CPU tensors pass through.
inline at::Tensor stored(const at::Tensor& tensor, Access access) {
  return backend().has_stored_copies ? find_stored(tensor, access) : tensor;
}

inline bool is_hollow(const at::Tensor& tensor) {
  return backend().has_stored_copies && find_is_hollow(tensor);
}

// Whether the host can read the tensor's values at its address.
inline bool host_addresses(const at::Tensor& tensor) {
  return host_addressable() && !is_hollow(tensor);
}

// Makes a storage hollow, with `inner` for its elements.
void hollow_out(const c10::Storage& storage, size_t nbytes, c10::Storage inner, bool is_narrow);

// Converts a storage to narrowed int64, unless it is already. Existing values go through the host.
void narrow_storage(const c10::Storage& storage);

// Marks a new storage as not yet written, so that `narrow_storage` has no values to convert.
void mark_blank(const c10::Storage& storage);
bool is_blank(const c10::Storage& storage);

// Whether the tensor is of another dtype than the narrowed int64 that its storage holds.
bool reinterprets_narrowed(const at::Tensor& tensor);

// Resizes a hollow storage and returns true. Any other storage only loses its packed copies.
bool resize_if_hollow(const c10::Storage& storage, size_t nbytes);

}  // namespace bridge
