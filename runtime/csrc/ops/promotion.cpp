#include "promotion.h"

#include <ATen/native/TypeProperties.h>

namespace bridge {
namespace {

// The floating-point dtype whose precision a result takes.
at::ScalarType reference_precision(const Call& call) {
  std::optional<at::ScalarType> found;
  const auto consider = [&](at::ScalarType dtype) {
    if (!found && is_inexact(dtype)) found = c10::toRealValueType(dtype);
  };
  for (size_t index = 0; index < call.signature.input_count; ++index) {
    if (call.signature.parameters[index].type == ValueType::DType &&
        !call.arguments[index].isNone()) {
      consider(call.arguments[index].toScalarType());
    }
  }
  if (call.promoted) consider(*call.promoted);
  for (const c10::IValue& argument : call.arguments) {
    for_each_tensor(argument, [&](const at::Tensor& tensor) { consider(tensor.scalar_type()); });
  }
  return found.value_or(c10::get_default_dtype_as_scalartype());
}

int64_t wrap_around(int64_t value, at::ScalarType dtype) {
  const int unused_bits = 64 - 8 * static_cast<int>(c10::elementSize(dtype));
  const uint64_t shifted = static_cast<uint64_t>(value) << unused_bits;
  return c10::isSignedType(dtype) ? static_cast<int64_t>(shifted) >> unused_bits
                                  : static_cast<int64_t>(shifted >> unused_bits);
}

}  // namespace

std::optional<at::ScalarType> promoted_dtype(const Call& call) {
  if (call.op.promotion == Promotion::None) return std::nullopt;
  at::native::ResultTypeState state;
  for (const size_t index : call.op.operands) {
    const c10::IValue& operand = call.arguments[index];
    if (operand.isScalar()) state = at::native::update_result_type_state(operand.toScalar(), state);
    for_each_tensor(operand, [&](const at::Tensor& tensor) {
      state = at::native::update_result_type_state(tensor, state);
    });
  }
  const at::ScalarType dtype = at::native::result_type(state);
  if (dtype == at::ScalarType::Undefined) return std::nullopt;
  const bool to_float = call.op.promotion == Promotion::Float && !is_inexact(dtype);
  return to_float ? c10::get_default_dtype_as_scalartype() : dtype;
}

at::ScalarType dtype_of_result(const Call& call, at::ScalarType computed) {
  if (!is_inexact(computed)) return computed;
  const at::ScalarType precision = reference_precision(call);
  if (!c10::isComplexType(computed)) return precision;
  return c10::elementSize(precision) > 1 ? c10::toComplexType(precision) : at::kComplexFloat;
}

bool rounds_scalars(const Call& call) {
  // A bool result marks a comparison. In-place and out= comparisons may have other dtypes, so their
  // contracts say `compares`.
  return call.signature.contract.compares ||
         (!call.outputs.empty() && call.outputs[0].dtype == at::kBool);
}

at::Scalar rounded(const at::Scalar& number, at::ScalarType dtype) {
  if (dtype == at::kHalf) return static_cast<float>(at::Half(number.toDouble()));
  return dtype == at::kBFloat16 ? static_cast<float>(at::BFloat16(number.toDouble())) : number;
}

at::Scalar promote_scalar(const Call& call, size_t index) {
  const at::Scalar value = call.arguments[index].toScalar();
  const at::ScalarType dtype = *call.promoted;
  if (c10::isComplexType(dtype)) return value.toComplexDouble();
  if (c10::isFloatingType(dtype)) {
    const double number = value.toDouble();
    return rounds_scalars(call) ? rounded(number, dtype) : number;
  }
  const bool is_unsigned = value.type() == at::kUInt64;
  if (dtype == at::kBool || (is_unsigned && dtype == at::kUInt64)) return value;
  if (call.signature.parameters[index].wraps) {
    return wrap_around(is_unsigned ? static_cast<int64_t>(value.toUInt64()) : value.toLong(),
                       dtype);
  }
  return is_unsigned ? value : value.toLong();
}

}  // namespace bridge
