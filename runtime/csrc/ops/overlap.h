// PyTorch's refusals of an output that overlaps itself or an input.
#pragma once

#include "call.h"

namespace bridge {

// Whether the call writes one value to many places. PyTorch reads such a value first and then fills
// by mask, as in `x[x > 0] = x[0]` and `m[m] = False`.
bool has_lone_value(const Call& call);

// For an output that is yet to be given `sizes`.
void check_overlap(const Call& call, const at::Tensor& output, at::IntArrayRef sizes);

// For one that a meta function has passed. The CPU finds many overlaps only in its kernels.
void check_structured_overlap(const Call& call, const at::Tensor& output);

}  // namespace bridge
