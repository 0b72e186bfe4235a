// The shape, dtype, strides and memory of a call's results, in all three forms.
#pragma once

#include "call.h"

namespace bridge {

// Fills in all that can be known before the kernel runs.
void plan_outputs(Call& call);

// Allocates the output, or checks and resizes the caller's. What the plan knows comes before
// `sizes` and `computed`, which describe the kernel's result.
void make_ready(const Call& call, Output& output, at::IntArrayRef sizes, at::ScalarType computed);

// Raises unless a result of these sizes can fill the output. Returns whether it must be reshaped
// first, having other dimensions of size 1.
bool needs_reshape(const Call& call, const at::Tensor& output, at::IntArrayRef sizes);

}  // namespace bridge
