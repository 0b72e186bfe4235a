#include "overlap.h"

#include <ATen/MemoryOverlap.h>

#include "outputs.h"

namespace bridge {
namespace {

void check_expanded(const Contract& contract, const at::Tensor& output) {
  if (contract.writes_expanded) return;
  if (!contract.warns_if_expanded) return at::assert_no_internal_overlap(output);
  if (!is_expanded(output)) return;
  TORCH_WARN("Use of ", *contract.warns_if_expanded,
             " on expanded tensors is deprecated. Write to a clone() of it.");
}

// Makes the overlap checks that the contract states, and calls `check_input` on each input that the
// contract does not allow to overlap.
void check_output(const Call& call, const at::Tensor& output, const auto& check_input) {
  check_expanded(call.signature.contract, output);
  for (size_t index = 0; index < call.signature.input_count; ++index) {
    const Parameter& parameter = call.signature.parameters[index];
    if (!holds_tensors(parameter)) continue;
    for_each_tensor(call.arguments[index], [&](const at::Tensor& input) {
      const bool may_fill = parameter.may_overlap || input.scalar_type() == at::kBool;
      if (parameter.apart && !(may_fill && has_lone_value(call)))
        at::assert_no_overlap(output, input);
      if (!parameter.may_overlap) check_input(input);
    });
  }
}

}  // namespace

bool has_lone_value(const Call& call) {
  for (size_t index = 0; index < call.signature.input_count; ++index) {
    const c10::IValue& value = call.arguments[index];
    if (call.signature.parameters[index].may_overlap && value.isTensor())
      return value.toTensor().numel() == 1;
  }
  return false;
}

void check_overlap(const Call& call, const at::Tensor& output, at::IntArrayRef sizes) {
  check_output(call, output, [&](const at::Tensor& input) {
    at::assert_no_partial_overlap(output, input);
    if (output.sizes() == sizes) return;
    // An input is never resized. Composites write `a.op_(b)` as `op(a, b, out=a)`.
    TORCH_CHECK(!output.is_same(input) || !(call.op.pointwise || call.kind == FormKind::InPlace),
                "output with shape ", output.sizes(), " doesn't match the broadcast shape ", sizes);
    at::assert_no_overlap(output, input);
  });
}

void check_structured_overlap(const Call& call, const at::Tensor& output) {
  check_output(call, output, [&](const at::Tensor& input) {
    // A reduction may write to a part of its input.
    if (call.op.pointwise || input.sizes() == output.sizes()) {
      at::assert_no_partial_overlap(output, input);
    }
  });
}

}  // namespace bridge
