#include "refusals.h"

#include <ATen/ops/_nested_tensor_size_native.h>
#include <ATen/ops/_nested_tensor_storage_offsets_native.h>
#include <ATen/ops/_nested_tensor_strides_native.h>

#include "../device/backend.h"
#include "../device/library.h"

namespace bridge {
namespace {

void refuse(const c10::OperatorHandle& overload, torch::jit::Stack*) {
  refuse_layout(c10::toString(overload.operator_name()));
}

// The dispatcher looks only at the tensor arguments, which can be CPU tensors in a call whose
// `device` argument names this device.
void refuse_if_asked_for(const c10::OperatorHandle& overload, c10::DispatchKeySet keys,
                         torch::jit::Stack* stack) {
  for (const c10::IValue& value : torch::jit::last(*stack, overload.schema().arguments().size())) {
    if (value.isDevice() && value.toDevice().is_privateuseone()) refuse(overload, stack);
  }
  const c10::DispatchKeySet later(c10::DispatchKeySet::FULL_AFTER, c10::DispatchKey::BackendSelect);
  overload.redispatchBoxed(keys & later, stack);
}

torch::CppFunction refusal() {
  return torch::CppFunction::makeFromBoxedFunction<&refuse>();
}

}  // namespace

void refuse_layout(const std::string& operator_name) {
  TORCH_CHECK_NOT_IMPLEMENTED(
      false, "Quantized, MKL-DNN and strided nested tensors are not supported on ", backend().name,
      " (in ", operator_name, "). Keep such tensors on the CPU.");
}

void register_refusals() {
  using Key = c10::DispatchKey;
  for (const Key key : {Key::QuantizedPrivateUse1, Key::NestedTensorPrivateUse1}) {
    implementations("_", key).fallback(refusal());
  }
  // These composites would create a strided nested tensor on any device, which no operator here
  // accepts.
  for (const char* name : {"_nested_tensor_from_tensor_list", "_nested_view_from_buffer"}) {
    aten_implementations().impl(name, refusal());
  }
  implementations("aten", Key::BackendSelect)
      .impl("_nested_tensor_from_tensor_list",
            torch::CppFunction::makeFromBoxedFunction<&refuse_if_asked_for>());
  // Autograd calls these accessors on a new result, at a point where an exception aborts the
  // process.
  torch::Library& nested = implementations("aten", Key::NestedTensorPrivateUse1);
  nested.impl("_nested_tensor_size", TORCH_FN(at::native::_nested_tensor_size));
  nested.impl("_nested_tensor_strides", TORCH_FN(at::native::_nested_tensor_strides));
  nested.impl("_nested_tensor_storage_offsets",
              TORCH_FN(at::native::_nested_tensor_storage_offsets));
}

}  // namespace bridge
