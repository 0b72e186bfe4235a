// The shape, dtype, strides and memory of a call's results, in all three forms.
#pragma once

#include "call.h"

namespace bridge {

// Fills in all that can be known before the kernel runs.
void plan_outputs(Call& call, RememberedResults* remembered);

// For a way that is given its results to fill: chooses the dtypes that the plan has left open, and
// raises if a shape is not known. `who` names the way in that error: "The <who> of
// aten::add.Tensor".
void complete_plan(Call& call, const char* who);

// Allocates the output, or checks and resizes the caller's tensor. `sizes` and `computed` are the
// shape and dtype of the kernel's result, and are used only where the plan has none.
void make_ready(const Call& call, Output& output, at::IntArrayRef sizes, at::ScalarType computed);

// Whether the outputs, which must be ready, are all empty, and no argument is mutated.
bool has_nothing_to_write(const Call& call);

// Whether several of a tensor's elements share their memory.
bool is_expanded(const at::Tensor& tensor);
bool writes_expanded(const Call& call);

// Raises unless a result of these sizes can fill the output. Returns whether it must be reshaped
// to the tensor's sizes first.
bool needs_reshape(const Call& call, const Output& output, at::IntArrayRef sizes);

}  // namespace bridge
