#include "c_arguments.h"

#include "../device/descriptors.h"
#include "../device/generator.h"

namespace bridge {
namespace {

BgScalar c_scalar(const at::Scalar& value) {
  const c10::complex<double> number = value.toComplexDouble();
  int64_t integer = 0;
  if (value.isIntegral(/*includeBool=*/true)) {
    integer = value.type() == at::kUInt64 ? static_cast<int64_t>(value.toUInt64()) : value.toLong();
  }
  return {static_cast<BgDType>(value.type()), number.real(), number.imag(), integer};
}

}  // namespace

void CArguments::add(const c10::IValue& value, ValueType type) {
  pointers_.push_back(convert(value, type));
}

void CArguments::add_tensors(c10::ArrayRef<const BgTensor*> tensors) {
  pointers_.push_back(keep(BgTensors{keep_all(tensors), std::ssize(tensors)}));
}

const BgTensor* CArguments::hold(at::Tensor tensor, bool writable) {
  return keep(describe(tensors_.emplace_back(std::move(tensor)), writable));
}

const void* CArguments::convert(const c10::IValue& value, ValueType type) {
  if (type == ValueType::Generator) {
    return keep(draw_seed(value.toOptional<at::Generator>())[0]);
  }
  // Prototypes leave out the device, the layout and the memory format.
  if (value.isNone() || type == ValueType::Device || type == ValueType::Layout ||
      type == ValueType::Format) {
    return nullptr;
  }
  if (type == ValueType::Scalar) return keep(c_scalar(value.toScalar()));
  if (type == ValueType::DType) return keep(static_cast<BgDType>(value.toScalarType()));
  if (value.isBool()) return keep(value.toBool());
  if (value.isInt()) return keep(value.toInt());
  if (value.isDouble()) return keep(value.toDouble());
  if (value.isString()) return value.toStringRef().c_str();
  if (value.isDoubleList()) {
    const std::vector<double> items = value.toDoubleVector();
    return keep(BgFloats{keep_all<double>(items), std::ssize(items)});
  }
  at::DimVector items;
  for (const c10::IValue& item : value.toListRef()) items.push_back(item.toScalar().toLong());
  return keep(BgInts{keep_all<int64_t>(items), std::ssize(items)});
}

}  // namespace bridge
