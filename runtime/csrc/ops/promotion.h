// PyTorch's type promotion. NumPy's differs, so operands are promoted before a kernel sees them.
#pragma once

#include "call.h"

namespace bridge {

inline bool is_inexact(at::ScalarType dtype) {
  return c10::isFloatingType(dtype) || c10::isComplexType(dtype);
}

std::optional<at::ScalarType> promoted_dtype(const Call& call);

// The dtype of a result that no rule describes, given the dtype in which the kernel computed it.
at::ScalarType dtype_of_result(const Call& call, at::ScalarType computed);

// Whether operands are rounded to the promoted dtype before they are widened. A comparison needs
// that, for a half tensor of 0.1 to equal 0.1, while arithmetic is more exact without it.
bool rounds_scalars(const Call& call);

// Rounds a number to float16 or bfloat16, and leaves it alone for any other dtype. Kernels compute
// the half types in float32, and would otherwise see more digits than those types hold.
at::Scalar rounded(const at::Scalar& number, at::ScalarType dtype);

at::Scalar promote_scalar(const Call& call, size_t index);

}  // namespace bridge
