// PyTorch's rules for dtypes. NumPy's own give other values, so none is left to it.
#pragma once

#include "call.h"

namespace bridge {

inline bool is_inexact(at::ScalarType dtype) {
  return c10::isFloatingType(dtype) || c10::isComplexType(dtype);
}

std::optional<at::ScalarType> promoted_dtype(const Call& call);

// The dtype of a result that no rule describes, from the one in which the kernel computed it.
at::ScalarType dtype_of_result(const Call& call, at::ScalarType computed);

// Whether operands are rounded to the promoted dtype before they are widened. A comparison needs
// that, for a half tensor of 0.1 to equal 0.1, while arithmetic is more exact without it.
bool rounds_scalars(const Call& call);

at::Scalar promote_scalar(const Call& call, size_t index);

}  // namespace bridge
