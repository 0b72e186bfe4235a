// A cache that skips the meta function, which takes a third of a small operator's time.
//
// A call of a pointwise operator is "plain" if its tensors are contiguous, have one shape and do
// not overlap the output, and its other arguments are all None or 1 (as in `alpha=1`). The meta
// function's answer for such a call depends only on the dtypes, so each overload remembers its last
// answer.
#pragma once

#include <ATen/core/ivalue.h>

#include <atomic>

namespace bridge {

class PlainCall {
 public:
  PlainCall(c10::ArrayRef<c10::IValue> arguments, bool in_place) {
    if (arguments.size() > kMostArguments) return;
    const at::Tensor* first = nullptr;
    uint64_t key = static_cast<uint8_t>(c10::get_default_dtype_as_scalartype());
    for (const c10::IValue& argument : arguments) {
      const uint8_t code = argument.isTensor() ? tensor_code(argument.toTensor(), first, in_place)
                                               : value_code(argument);
      if (code == kNotPlain) return;
      key = key << 8 | code;
    }
    key_ = key;
    shape_source_ = first;
  }

  explicit operator bool() const { return shape_source_; }
  at::IntArrayRef sizes() const { return shape_source_->sizes(); }

  // The key and the result's dtype (the low byte) share one atomic word, so threads need no lock.
  std::optional<at::ScalarType> recall(const std::atomic<uint64_t>& answer) const {
    const uint64_t word = answer.load(std::memory_order_relaxed);
    if (word >> 8 != key_) return std::nullopt;
    return static_cast<at::ScalarType>(word & 0xFF);
  }
  void remember(std::atomic<uint64_t>& answer, at::ScalarType result) const {
    answer.store(key_ << 8 | static_cast<uint8_t>(result), std::memory_order_relaxed);
  }

 private:
  static constexpr size_t kMostArguments = 6;
  static constexpr uint8_t kNotPlain = 0, kNone = 1, kOne = 2, kTensor = 0x40, kZeroDim = 0x80,
                           kNumber = 0xC0;
  static_assert(c10::NumScalarTypes <= kTensor);

  static uint8_t value_code(const c10::IValue& value) {
    if (value.isNone()) return kNone;
    return value.isInt() && value.toInt() == 1 ? kOne : kNotPlain;
  }

  // Stricter than is_contiguous: a result also inherits the strides of dimensions of size 1.
  static bool has_row_major_strides(const at::Tensor& tensor) {
    const at::IntArrayRef sizes = tensor.sizes(), strides = tensor.strides();
    int64_t expected = 1;
    for (size_t dim = sizes.size(); dim-- > 0; expected *= sizes[dim]) {
      if (strides[dim] != expected) return false;
    }
    return true;
  }

  static uint8_t tensor_code(const at::Tensor& tensor, const at::Tensor*& first, bool in_place) {
    if (!tensor.defined()) return kNotPlain;
    const auto dtype = static_cast<uint8_t>(tensor.scalar_type());
    if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) return kNumber | dtype;
    if (!has_row_major_strides(tensor)) return kNotPlain;
    if (!first) {
      first = &tensor;
    } else if (tensor.sizes() != first->sizes() || (in_place && tensor.is_alias_of(*first))) {
      return kNotPlain;
    }
    return (tensor.dim() == 0 ? kZeroDim : kTensor) | dtype;
  }

  uint64_t key_ = 0;
  const at::Tensor* shape_source_ = nullptr;
};

}  // namespace bridge
