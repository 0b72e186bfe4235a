#include "python_values.h"

namespace bridge {

py::object from_torch_value(const c10::IValue& value, ValueType type, bool unwrap_numbers) {
  if (value.isNone()) return py::none();
  if (value.isTensor()) {
    const at::Tensor& tensor = value.toTensor();
    if (!tensor.defined()) return py::none();
    const bool unwrap = unwrap_numbers && tensor.unsafeGetTensorImpl()->is_wrapped_number();
    return unwrap ? from_scalar(tensor.item()) : py::cast(tensor);
  }
  if (value.isList()) {
    py::list items;
    for (const auto& item : value.toListRef()) {
      items.append(from_torch_value(item, ValueType::Other, unwrap_numbers));
    }
    return items;
  }
  switch (type) {
    case ValueType::DType:
      return py::cast(value.toScalarType());
    case ValueType::Device:
      return py::cast(value.toDevice());
    case ValueType::Layout:
      return py::cast(value.toLayout());
    case ValueType::Format:
      return py::cast(value.toMemoryFormat());
    case ValueType::Generator:
      return py::cast(value.toGenerator());
    default:
      return from_plain_value(value);
  }
}

py::object from_scalar(const at::Scalar& value) {
  if (value.isBoolean()) return py::bool_(value.toBool());
  if (value.isFloatingPoint()) return py::float_(value.toDouble());
  if (value.isComplex()) return py::cast(value.toComplexDouble());
  return value.type() == at::kUInt64 ? py::int_(value.toUInt64()) : py::int_(value.toLong());
}

py::tuple as_tuple(at::IntArrayRef numbers) {
  py::tuple tuple(numbers.size());
  for (size_t index = 0; index < numbers.size(); ++index) tuple[index] = numbers[index];
  return tuple;
}

py::object from_plain_value(const c10::IValue& value) {
  if (value.isNone()) return py::none();
  if (value.isScalar()) return from_scalar(value.toScalar());
  if (value.isString()) return py::str(value.toStringRef());
  TORCH_CHECK_NOT_IMPLEMENTED(value.isList(), "A kernel cannot take a ", value.tagKind());
  const Arguments items = value.toListRef();
  py::tuple tuple(items.size());
  for (size_t index = 0; index < items.size(); ++index)
    tuple[index] = from_plain_value(items[index]);
  return tuple;
}

c10::IValue to_plain_value(py::handle value) {
  if (value.is_none()) return {};
  if (py::hasattr(value, "tolist")) return to_plain_value(value.attr("tolist")());
  if (py::isinstance<py::bool_>(value)) return value.cast<bool>();
  if (py::isinstance<py::int_>(value)) return value.cast<int64_t>();
  if (py::isinstance<py::float_>(value)) return value.cast<double>();
  if (py::isinstance<py::str>(value)) return value.cast<std::string>();
  if (PyComplex_Check(value.ptr())) return value.cast<c10::complex<double>>();
  std::vector<c10::IValue> items;
  for (const py::handle item : value) items.push_back(to_plain_value(item));
  c10::impl::GenericList list(items.empty() ? c10::IntType::get() : items[0].type());
  for (c10::IValue& item : items) list.push_back(std::move(item));
  return list;
}

py::tuple torch_arguments(const Signature& signature, Arguments values, bool unwrap_numbers) {
  py::tuple arguments(values.size());
  for (size_t index = 0; index < values.size(); ++index) {
    arguments[index] =
        from_torch_value(values[index], signature.parameters[index].type, unwrap_numbers);
  }
  return arguments;
}

void deliver_results(Call& call, py::handle returned, DeliverTensor deliver) {
  const size_t count = call.outputs.size();
  const bool is_sequence = PyTuple_Check(returned.ptr()) || PyList_Check(returned.ptr());
  TORCH_CHECK(count == 1 || (is_sequence && py::len(returned) == count), "The kernel of ",
              call.signature.name, " must return a tuple of ", count, " results.");
  size_t index = 0;
  for (const Result& declared : call.signature.results) {
    if (call.kind == FormKind::Mutating && declared.alias_of && !declared.is_view) continue;
    const py::handle result =
        count == 1 ? returned : PySequence_Fast_GET_ITEM(returned.ptr(), index);
    Output& output = call.outputs[index++];
    TORCH_CHECK(count > 1 || !result.is_none() || declared.optional, "The kernel of ",
                call.signature.name, " returned None. Return the result.");
    // An output that is already allocated would reach the caller uninitialised.
    TORCH_CHECK(
        !result.is_none() || !output.ready || output.is_written || output.tensor.numel() == 0,
        "The kernel of ", call.signature.name, " returned None for result ", index - 1,
        ", which the operator always has. Return it.");
    if (declared.type == ValueType::Tensor) {
      deliver(output, result, declared);
    } else if (declared.type == ValueType::TensorList && !(declared.optional && result.is_none())) {
      c10::List<at::Tensor> tensors;
      for (const py::handle item : result) {
        Output item_output =
            tensors.size() < output.items.size() ? output.items[tensors.size()] : Output();
        deliver(item_output, item, declared);
        tensors.push_back(std::move(item_output.tensor));
      }
      TORCH_CHECK(
          !call.signature.is_aten || output.items.empty() || tensors.size() == output.items.size(),
          "The kernel of ", call.signature.name, " returned ", tensors.size(),
          " tensors for a list of ", output.items.size());
      output.value = std::move(tensors);
    } else {
      output.value = to_plain_value(result);
      TORCH_CHECK(!call.signature.is_aten || output.value.type()->isSubtypeOf(*declared.declared),
                  "The kernel of ", call.signature.name, " returned ", output.value.type()->str(),
                  " for a result of type ", declared.declared->str());
    }
  }
}

Output sole_mutated_output(const Call& call) {
  c10::SmallVector<const at::Tensor*, 1> mutated;
  for (size_t index = 0; index < call.arguments.size(); ++index) {
    if (!call.kernel_writes(index)) continue;
    for_each_tensor(call.arguments[index], [&](const at::Tensor& t) { mutated.push_back(&t); });
  }
  TORCH_CHECK(mutated.size() == 1, "The kernel of ", call.signature.name,
              " returned a value that has no place. Write to the mutated arguments instead.");
  Output output;
  output.tensor = *mutated[0];
  return output;
}

}  // namespace bridge
