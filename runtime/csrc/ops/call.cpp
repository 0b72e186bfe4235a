#include "call.h"

#include <ATen/Context.h>
#include <c10/util/ScopeExit.h>

#include "../device/backend.h"
#include "../device/descriptors.h"
#include "../device/dtypes.h"
#include "../device/library.h"
#include "../device/pending.h"
#include "../device/watcher.h"
#include "outputs.h"
#include "promotion.h"
#include "races.h"

namespace bridge {
namespace {

void check_same_dtype(const Call& call, const std::vector<size_t>& indices) {
  std::optional<at::ScalarType> shared;
  size_t first = 0;
  for (const size_t index : indices) {
    for_each_tensor(call.arguments[index], [&](const at::Tensor& tensor) {
      if (!shared) std::tie(shared, first) = std::pair(tensor.scalar_type(), index);
      TORCH_CHECK(tensor.scalar_type() == shared, call.signature.name, ": expected ",
                  call.signature.parameters[first].name, " and ",
                  call.signature.parameters[index].name, " to have the same dtype, but got ",
                  *shared, " and ", tensor.scalar_type());
    });
  }
}

// A CPU operand can be pinned memory that a copy from the device has yet to fill.
void wait_for_host_operands(const Call& call) {
  for (const c10::IValue& argument : call.inputs()) {
    for_each_tensor(argument, [](const at::Tensor& tensor) {
      if (tensor.is_cpu()) wait_for_copies({tensor, Access::Read});
    });
  }
}

// Refuses dtypes and numbers that the device cannot hold. This runs before any way is tried, so
// that the error is the same whichever ways the operator has.
void check_against_device_dtypes(const Call& call) {
  for (const Output& output : call.outputs) {
    const bool is_empty = output.sizes && c10::multiply_integers(*output.sizes) == 0;
    if (output.dtype && !output.absent && !is_empty) check_device_has(*output.dtype);
  }
  // A factory such as `arange` converts its numbers to its result's dtype.
  const std::optional<at::ScalarType> dtype = call.computing_dtype();
  const bool gives_floats = !call.outputs.empty() && call.outputs[0].dtype &&
                            is_inexact(*call.outputs[0].dtype) && !call.promoted;
  if (!dtype || !is_narrowed(*dtype) || gives_floats) return;
  for (size_t index = 0; index < call.signature.input_count; ++index) {
    const c10::IValue& value = call.arguments[index];
    const auto check_number = [&](const c10::IValue& each) {
      if (each.isScalar()) check_fits_int32(each.toScalar());
    };
    if (call.signature.parameters[index].type == ValueType::Scalar) check_number(value);
    if (value.isList() && value.toList().elementType()->kind() == c10::TypeKind::NumberType) {
      std::ranges::for_each(value.toListRef(), check_number);
    }
    for_each_tensor(value, [](const at::Tensor& tensor) {
      if (tensor.is_cpu() && tensor.dim() == 0) check_fits_int32(tensor.item());
    });
  }
}

c10::SmallVector<c10::IValue, 2> take_results(Call& call) {
  if (call.returned) return {call.returned->begin(), call.returned->end()};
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
  return results;
}

}  // namespace

bool Call::kernel_writes_any() const {
  for (size_t index = 0; index < signature.input_count; ++index) {
    if (kernel_writes(index)) return true;
  }
  return false;
}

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

std::optional<at::ScalarType> Call::deciding_dtype() const {
  if (promoted) return promoted;
  if (const at::Tensor* first = first_tensor()) return first->scalar_type();
  return std::nullopt;
}

std::optional<at::ScalarType> Call::computing_dtype() const {
  const std::optional<at::ScalarType> dtype = deciding_dtype();
  return dtype || outputs.empty() ? dtype : outputs[0].dtype;
}

bool Call::computes_in(const DTypes& dtypes) const {
  const std::optional<at::ScalarType> dtype = computing_dtype();
  return !dtype || dtypes[static_cast<size_t>(*dtype)];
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

void Way::check_determinism(const Call& call) const {
  if (!deterministic) at::globalContext().alertNotDeterministic(call.signature.label());
}

const Way& serve(const Form& form, const c10::OperatorHandle& overload, torch::jit::Stack* stack) {
  Call call{overload, form.op, form.kind, form.signature,
            torch::jit::last(*stack, form.signature.parameters.size())};
  const DeviceScope scope(common_device(call.signature, call.arguments));
  const c10::impl::ExcludeDispatchKeyGuard plain_dispatch(kKeysAboveKernels);
  const auto restore = c10::make_scope_exit(
      [before = std::exchange(may_serve_python_operator, form.signature.is_pointwise)] {
        may_serve_python_operator = before;
      });
  const Unwatched own_work;
  if (backend().asynchronous) wait_for_host_operands(call);
  if (form.op.ways.front()->needs_plan()) {
    check_same_dtype(call, form.signature.same_dtype);
    check_same_dtype(call, form.op.same_dtype);
    call.promoted = promoted_dtype(call);
    plan_outputs(call, form.remembered.get());
    if (backend().refuses_other_dtypes) check_against_device_dtypes(call);
  }
  if (own_work.watcher) watch_arguments(call);
  // The last way serves every call, or raises.
  size_t position = 0;
  while (!form.op.ways.at(position)->serve(call, *form.tallies[position])) ++position;
  if (call.is_counted) form.tallies[position]->add();

  auto results = take_results(call);
  if (own_work.watcher) watch_results(call, results);
  torch::jit::drop(*stack, call.arguments.size());
  std::ranges::move(results, std::back_inserter(*stack));
  return *form.op.ways[position];
}

}  // namespace bridge
