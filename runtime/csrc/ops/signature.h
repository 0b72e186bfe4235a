// What the runtime needs to know of one overload, worked out once from its schema.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "../structured/structured.h"
#include "contract.h"

namespace bridge {

enum class ValueType {
  Tensor,
  TensorList,
  Scalar,
  DType,
  Device,
  Layout,
  Format,
  Generator,
  Other
};

ValueType value_type(c10::TypePtr type);

// Arguments of these types are not passed to device kernels: the runtime has already applied them.
inline bool is_left_out(ValueType type) {
  return type == ValueType::Device || type == ValueType::Layout || type == ValueType::Format;
}

// Which CPU tensors an argument takes beside device tensors.
enum class HostTensors { None, Scalars, Any };

struct Parameter {
  std::string name;
  ValueType type;
  HostTensors host_tensors;
  bool mutated;
  bool wraps;
  bool may_overlap;
  bool apart;
  bool enables_writes;
};

struct Result {
  ValueType type;
  // The argument that this result is, or is a view of.
  std::optional<size_t> alias_of;
  bool is_view;
  bool optional;
  c10::TypePtr declared;
};

struct Signature {
  Signature(const c10::OperatorHandle& overload, bool pointwise, const Names& also_mutated);

  std::string name;
  bool is_aten;
  bool is_pointwise;
  const Contract& contract;
  const Structured* structured;
  std::vector<Parameter> parameters;
  size_t input_count = 0;  // the parameters before the out= ones
  std::vector<size_t> same_dtype;
  std::vector<Result> results;

  // The name under which calls are counted, the same for all forms of a structured operator.
  std::string label() const { return structured ? std::string(structured->functional) : name; }
};

// By qualified name, such as aten::add.Tensor.
std::optional<c10::OperatorHandle> find_overload(const std::string& name);

using Arguments = c10::ArrayRef<c10::IValue>;

template <class Visit>
void for_each_tensor(const c10::IValue& value, const Visit& visit) {
  if (value.isTensor()) {
    if (value.toTensor().defined()) visit(value.toTensor());
  } else if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) {
      if (item.isTensor() && item.toTensor().defined()) visit(item.toTensor());
    }
  }
}

template <class Convert>
c10::IValue map_tensors(const c10::IValue& value, const Convert& convert) {
  if (value.isTensor()) return value.toTensor().defined() ? convert(value.toTensor()) : value;
  if (!value.isTensorList() && !value.isOptionalTensorList()) return value;
  c10::impl::GenericList converted(value.toList().elementType());
  for (const c10::IValue& item : value.toListRef()) converted.push_back(map_tensors(item, convert));
  return converted;
}

// Replaces each tensor with a meta tensor of the same sizes, strides and dtype. Wrapped numbers
// stay.
c10::IValue without_data(const c10::IValue& value);

inline bool holds_tensors(const Parameter& parameter) {
  return parameter.type == ValueType::Tensor || parameter.type == ValueType::TensorList;
}

// The index of the device that a call runs on. Mixed devices are an error, as on CUDA.
c10::DeviceIndex common_device(const Signature& signature, Arguments arguments);

}  // namespace bridge
