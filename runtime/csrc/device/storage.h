// Storage, and the operators that make and resize tensors.
#pragma once

#include <ATen/core/Tensor.h>

#include <atomic>

#include "watcher.h"

namespace bridge {

struct StoredCopies;

struct DeviceStorage final : c10::StorageImpl {
  using StorageImpl::StorageImpl;

  // Note [A copied storage does not grow]
  // `set_` grows a storage that is too small, as on the CPU. But torch.load, pickle and deepcopy
  // make a bare storage, copy into it, and `set_` a tensor to it. If the original had been freed,
  // growing would pass off other tensors' old memory as its values.
  enum class Origin { Tensor, Bare, Copy };
  std::atomic<Origin> origin = Origin::Bare;

  // Null while the storage has only dense bytes. See Note [Packed and narrowed copies].
  std::shared_ptr<StoredCopies> copies;

  // PyTorch calls this before the destructor only if the storage has weak references.
  void release_resources() override {
    tell_of_free();
    copies.reset();
    StorageImpl::release_resources();
  }
  ~DeviceStorage() override { tell_of_free(); }

 private:
  void tell_of_free() {
    if (Watcher* watcher = the_watcher) watcher->free(*this);
  }
};

void resize_storage(const c10::Storage& storage, size_t nbytes);

// A tensor over `storage`, with no sizes yet. It does not check that the device has `dtype`.
at::Tensor tensor_over(c10::Storage storage, at::ScalarType dtype, c10::DispatchKeySet keys);

// These allocate on the current device.
c10::Storage new_storage(size_t nbytes);
at::Tensor new_tensor(at::IntArrayRef sizes, at::IntArrayRef strides, at::ScalarType dtype);
at::Tensor new_tensor(at::IntArrayRef sizes, at::ScalarType dtype,
                      at::MemoryFormat format = at::MemoryFormat::Contiguous);

at::Tensor view_of(const at::Tensor& base, at::ScalarType dtype, at::IntArrayRef sizes,
                   at::IntArrayRef strides, int64_t offset);

// Gives a tensor these sizes and strides, and grows its storage to hold them.
void restride(const at::Tensor& tensor, at::IntArrayRef sizes, at::IntArrayRef strides);

// The bytes from a tensor's first element to the end of its last.
size_t span_bytes(const at::Tensor& tensor);

// Raises if the tensor reaches beyond its storage, which can be shrunk or freed while in use.
void check_backed(const at::Tensor& tensor);

}  // namespace bridge
