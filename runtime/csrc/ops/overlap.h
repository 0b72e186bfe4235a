// PyTorch's refusals of an output that overlaps itself or an input.
#pragma once

#include "call.h"

namespace bridge {

// Whether the call writes one value to many places. PyTorch reads such a value first and then fills
// by mask, as in `x[x > 0] = x[0]` and `m[m] = False`.
bool has_lone_value(const Call& call);

// Checks an output that is about to be resized to `sizes`.
void check_overlap(const Call& call, const at::Tensor& output, at::IntArrayRef sizes);

// Checks an output that the meta function has accepted. ATen makes many of its overlap checks in
// the CPU kernels, and not in the meta functions.
void check_structured_overlap(const Call& call, const at::Tensor& output);

}  // namespace bridge
