// One call of an operator, from the dispatcher's arguments to its results.
#pragma once

#include "operator.h"

namespace bridge {

constexpr int64_t kAnySize = -1;

// One result: what is known of it so far, and its tensor once there is one.
struct Output {
  at::Tensor tensor;
  bool given = false;  // the caller passed the tensor, as self or as out=
  bool ready = false;  // allocated, or checked and resized

  bool is_written = false;  // the kernel was given the tensor to fill
  bool absent = false;      // the contract has no such result for these arguments

  bool is_left_to_kernel = false;  // the kernel chooses its shape, or it is a number
  std::optional<at::DimVector> sizes;
  // If some sizes depend on the data: the shape, with kAnySize for those sizes.
  std::optional<at::DimVector> outline;
  // The dtype that the functional form would return. A tensor that the caller passed may differ.
  std::optional<at::ScalarType> dtype;
  at::Tensor layout;  // if defined, the result takes this tensor's order of dimensions
  // Preserve means the order of dimensions of the kernel's result.
  at::MemoryFormat format = at::MemoryFormat::Contiguous;
  at::DimVector result_strides;

  std::vector<Output> items;  // of a Tensor[] result
  c10::IValue value;          // of a result that is not one tensor

  // The result's planned shape. An out= tensor that is not resized can have different sizes.
  at::IntArrayRef shape() const { return sizes ? at::IntArrayRef(*sizes) : tensor.sizes(); }
};

using Outputs = c10::SmallVector<Output, 1>;

struct Call {
  const c10::OperatorHandle& overload;
  const Operator& op;
  FormKind kind;
  const Signature& signature;
  Arguments arguments;
  // The dtype that the operands are cast to.
  std::optional<at::ScalarType> promoted{};
  // The results that the kernel computes: all but those that are its mutated arguments.
  Outputs outputs{};
  // Set by a way that needs no plan (the CPU fallback), in place of `outputs`.
  std::optional<torch::jit::Stack> returned{};
  bool is_counted = true;              // false if the way had nothing to compute
  const char* declined_for = nullptr;  // why a way declined, unless it was for the dtype

  Arguments inputs() const { return arguments.slice(0, signature.input_count); }
  // In the in-place form the kernel only reads `self`, and the runtime writes the result to it.
  bool kernel_writes(size_t index) const {
    return signature.parameters[index].mutated && !(kind == FormKind::InPlace && index == 0);
  }
  bool kernel_writes_any() const;
  const at::Tensor* first_tensor() const;
  // The dtype to match against an entry's `dtypes`: the promoted one, or else the first tensor's.
  std::optional<at::ScalarType> deciding_dtype() const;
  // `deciding_dtype`, or the first result's dtype for an operator that takes no tensor.
  std::optional<at::ScalarType> computing_dtype() const;
  bool computes_in(const DTypes& dtypes) const;
  // Whether a kernel that wrote to `output` could change an input that it has yet to read.
  bool overlaps_input(const at::Tensor& output, bool inplace_safe) const;
};

// Returns the way that served the call.
const Way& serve(const Form& form, const c10::OperatorHandle& overload, torch::jit::Stack* stack);

}  // namespace bridge
