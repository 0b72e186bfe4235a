// The arguments of a device kernel, as the C values that driver.h declares.
#pragma once

#include <ATen/core/ivalue.h>

#include <memory_resource>

#include "driver.h"
#include "signature.h"

namespace bridge {

class CArguments {
 public:
  // Appends an argument that holds no tensor.
  void add(const c10::IValue& value, ValueType type);
  void add_tensor(const BgTensor* tensor) { pointers_.push_back(tensor); }
  void add_tensors(c10::ArrayRef<const BgTensor*> tensors);
  // The description lasts as long as this object does.
  const BgTensor* hold(at::Tensor tensor, bool writable);

  // Each points to an argument's value, or is null for None.
  const void* const* data() const { return pointers_.data(); }

 private:
  const void* convert(const c10::IValue& value, ValueType type);

  template <class T>
  const T* keep_all(c10::ArrayRef<T> values) {
    T* kept = std::pmr::polymorphic_allocator<T>(&memory_).allocate(values.size());
    std::ranges::copy(values, kept);
    return kept;
  }
  template <class T>
  const T* keep(const T& value) {
    return keep_all(c10::ArrayRef<T>(&value, 1));
  }

  std::array<std::byte, 1024> first_block_;
  std::pmr::monotonic_buffer_resource memory_{first_block_.data(), first_block_.size()};
  c10::SmallVector<at::Tensor, 8> tensors_;
  c10::SmallVector<const void*, 12> pointers_;
};

}  // namespace bridge
