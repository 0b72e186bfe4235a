#include "call.h"

#include "../device/backend.h"
#include "../device/descriptors.h"
#include "../device/library.h"
#include "../device/timeline.h"
#include "outputs.h"
#include "promotion.h"

namespace bridge {
namespace {

void check_same_dtype(const Call& call) {
  std::optional<at::ScalarType> shared;
  size_t first = 0;
  for (const size_t index : call.op.same_dtype) {
    for_each_tensor(call.arguments[index], [&](const at::Tensor& tensor) {
      if (!shared) std::tie(shared, first) = std::pair(tensor.scalar_type(), index);
      TORCH_CHECK(tensor.scalar_type() == shared, call.signature.name, ": expected ",
                  call.signature.parameters[first].name, " and ",
                  call.signature.parameters[index].name, " to have the same dtype, but got ",
                  *shared, " and ", tensor.scalar_type());
    });
  }
}

// The dtype by which the entry's `dtypes` judges a call.
std::optional<at::ScalarType> deciding_dtype(const Call& call) {
  if (call.promoted) return call.promoted;
  if (const at::Tensor* first = call.first_tensor()) return first->scalar_type();
  return std::nullopt;
}

void return_results(Call& call, torch::jit::Stack* stack) {
  c10::SmallVector<c10::IValue, 2> results;
  auto output = call.outputs.begin();
  for (const Result& result : call.signature.results) {
    if (call.kind == FormKind::Mutating && result.alias_of && !result.is_view) {
      results.push_back(call.arguments[*result.alias_of]);
      continue;
    }
    const bool is_tensor =
        result.type == ValueType::Tensor && (output->tensor.defined() || !result.optional);
    results.push_back(is_tensor ? std::move(output->tensor) : std::move(output->value));
    ++output;
  }
  torch::jit::drop(*stack, call.arguments.size());
  std::ranges::move(results, std::back_inserter(*stack));
}

}  // namespace

const at::Tensor* Call::first_tensor() const {
  const at::Tensor* first = nullptr;
  for (size_t index = 0; !first && index < arguments.size(); ++index) {
    if (!holds_tensors(signature.parameters[index])) continue;
    for_each_tensor(arguments[index], [&](const at::Tensor& tensor) {
      if (!first) first = &tensor;
    });
  }
  return first;
}

bool Call::overlaps_input(const at::Tensor& output, bool inplace_safe) const {
  const at::Tensor* exempt = inplace_safe ? first_tensor() : nullptr;
  bool overlaps = false;
  for (const c10::IValue& argument : inputs()) {
    for_each_tensor(argument, [&](const at::Tensor& input) {
      if (!spans_overlap(input, output)) return;
      overlaps |= &input != exempt || input.itemsize() != output.itemsize() ||
                  input.storage_offset() != output.storage_offset() ||
                  input.sizes() != output.sizes() || input.strides() != output.strides();
    });
  }
  return overlaps;
}

void serve(const Form& form, const c10::OperatorHandle& overload, torch::jit::Stack* stack) {
  const Operator& op = form.op;
  if (!op.kernel && !op.function && !op.device_kernel) {
    return run_on_cpu(overload, form.signature, stack, op.fallback);
  }

  Call call{op, form.kind, form.signature,
            torch::jit::last(*stack, form.signature.parameters.size())};
  const DeviceScope scope(common_device(call.signature, call.arguments));
  const c10::impl::ExcludeDispatchKeyGuard plain_dispatch(kKeysAboveKernels);
  check_same_dtype(call);
  call.promoted = promoted_dtype(call);
  plan_outputs(call);
  if (op.device_kernel && run_device_kernel(call)) return return_results(call, stack);

  const std::optional<at::ScalarType> dtype = deciding_dtype(call);
  if (op.kernel && (!dtype || op.dtypes[static_cast<size_t>(*dtype)])) {
    const TimelineScope timed(TimelineScope::Kind::Kernel, call.signature.name, -1);
    run_numpy_kernel(call);
  } else if (op.function) {
    run_torch_function(call);
  } else {
    return run_on_cpu(overload, form.signature, stack, op.fallback, dtype);
  }
  return_results(call, stack);
}

}  // namespace bridge
