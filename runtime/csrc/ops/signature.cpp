#include "signature.h"

#include <ATen/EmptyTensor.h>

#include "../device/backend.h"

namespace bridge {
namespace {

// The alias set of a `Tensor(a)[]` is on its elements.
const c10::AliasInfo* alias_info(const c10::Argument& argument) {
  const c10::AliasInfo* info = argument.alias_info();
  return info && !info->containedTypes().empty() ? &info->containedTypes()[0] : info;
}

std::optional<size_t> aliased_argument(const c10::FunctionSchema& schema,
                                       const c10::Argument& result) {
  if (!result.alias_info()) return std::nullopt;
  for (size_t index = 0; index < schema.arguments().size(); ++index) {
    const c10::AliasInfo* info = alias_info(schema.arguments()[index]);
    if (info && info->beforeSets() == alias_info(result)->beforeSets()) return index;
  }
  return std::nullopt;
}

}  // namespace

ValueType value_type(c10::TypePtr type) {
  if (const auto optional = type->cast<c10::OptionalType>()) type = optional->getElementType();
  switch (type->kind()) {
    case c10::TypeKind::TensorType:
      return ValueType::Tensor;
    case c10::TypeKind::ListType:
      return value_type(type->containedType(0)) == ValueType::Tensor ? ValueType::TensorList
                                                                     : ValueType::Other;
    case c10::TypeKind::NumberType:
      return ValueType::Scalar;
    case c10::TypeKind::ScalarTypeType:
      return ValueType::DType;
    case c10::TypeKind::DeviceObjType:
      return ValueType::Device;
    case c10::TypeKind::LayoutType:
      return ValueType::Layout;
    case c10::TypeKind::MemoryFormatType:
      return ValueType::Format;
    case c10::TypeKind::GeneratorType:
      return ValueType::Generator;
    default:
      return ValueType::Other;
  }
}

std::optional<c10::OperatorHandle> find_overload(const std::string& name) {
  const size_t dot = name.find('.');
  return c10::Dispatcher::singleton().findSchema(
      {name.substr(0, dot), dot == std::string::npos ? "" : name.substr(dot + 1)});
}

Signature::Signature(const c10::OperatorHandle& overload, bool pointwise, const Names& also_mutated)
    : name(c10::toString(overload.operator_name())),
      is_aten(name.starts_with("aten::")),
      is_pointwise(pointwise || overload.hasTag(at::Tag::pointwise)),
      contract(contract_of(name)),
      structured(contract.structured ? find_structured(name) : nullptr) {
  const c10::FunctionSchema& schema = overload.schema();
  const bool host_scalars = is_pointwise || (structured && structured->takes_host_scalars);
  for (const c10::Argument& argument : schema.arguments()) {
    const auto is_in = [&](Names Contract::* names) {
      return std::ranges::count(contract.*names, argument.name()) ||
             std::ranges::count(usual_contract().*names, argument.name());
    };
    const bool mutated = (argument.alias_info() && argument.alias_info()->isWrite()) ||
                         is_in(&Contract::mutates) ||
                         std::ranges::count(also_mutated, argument.name());
    HostTensors host = host_scalars ? HostTensors::Scalars : HostTensors::None;
    if (is_aten && is_in(&Contract::scalars_on_host)) host = HostTensors::Scalars;
    if (is_aten && is_in(&Contract::on_host)) host = HostTensors::Any;
    if (is_in(&Contract::same_dtype)) same_dtype.push_back(parameters.size());
    parameters.push_back({argument.name(), value_type(argument.real_type()),
                          mutated ? HostTensors::None : host, mutated, is_in(&Contract::wraps),
                          is_in(&Contract::may_overlap), is_in(&Contract::apart),
                          is_aten && is_in(&Contract::enables_writes)});
    input_count += !(is_aten && argument.is_out());
  }
  for (const c10::Argument& result : schema.returns()) {
    const std::optional<size_t> source = aliased_argument(schema, result);
    results.push_back({value_type(result.real_type()), source,
                       source && !result.alias_info()->isWrite(),
                       result.type()->kind() == c10::TypeKind::OptionalType, result.type()});
  }
}

c10::IValue without_data(const c10::IValue& value) {
  return map_tensors(value, [](const at::Tensor& tensor) -> at::Tensor {
    if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) return tensor;
    return at::detail::empty_strided_meta(tensor.sizes(), tensor.strides(), tensor.scalar_type());
  });
}

c10::DeviceIndex common_device(const Signature& signature, Arguments arguments) {
  std::optional<c10::Device> device;
  std::optional<c10::Device> requested;
  std::optional<c10::Device> stray;
  const Parameter* stray_parameter = nullptr;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const Parameter& parameter = signature.parameters[index];
    if (arguments[index].isDevice()) requested = arguments[index].toDevice();
    if (!holds_tensors(parameter)) continue;
    for_each_tensor(arguments[index], [&](const at::Tensor& tensor) {
      if (!device && tensor.is_privateuseone()) device = tensor.device();
      const bool allowed_on_host =
          tensor.is_cpu() &&
          (parameter.host_tensors == HostTensors::Any ||
           tensor.unsafeGetTensorImpl()->is_wrapped_number() ||
           (parameter.host_tensors == HostTensors::Scalars && tensor.dim() == 0));
      if (!stray && !allowed_on_host && tensor.device() != device) {
        stray = tensor.device();
        stray_parameter = &parameter;
      }
    });
  }
  if (!device && requested && requested->type() == kDeviceType) {
    return resolve_device(requested->index());
  }
  // With no tensor of this device, it was a generator that brought the call here.
  TORCH_CHECK(device || !stray, "Expected a '", stray->type(),
              "' device type for generator but found '", backend().name, "'");
  TORCH_CHECK(!stray, "Expected all tensors to be on the same device, but found at least two ",
              "devices, ", *device, " and ", *stray, "! (when checking argument '",
              stray_parameter->name, "' of ", signature.name, ")");
  return device ? device->index() : current_device();
}

}  // namespace bridge
