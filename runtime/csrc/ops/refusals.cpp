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

torch::CppFunction refusal() {
  return torch::CppFunction::makeFromBoxedFunction<&refuse>();
}

}  // namespace

void refuse_layout(const std::string& operator_name) {
  TORCH_CHECK_NOT_IMPLEMENTED(false, "Sparse, quantized and nested tensors are not supported on ",
                              backend().name, " (in ", operator_name,
                              "). Keep such tensors on the CPU.");
}

void register_refusals() {
  using Key = c10::DispatchKey;
  for (const Key key : {Key::SparsePrivateUse1, Key::SparseCsrPrivateUse1,
                        Key::QuantizedPrivateUse1, Key::NestedTensorPrivateUse1}) {
    implementations("_", key).fallback(refusal());
  }
  // These composites would make such a tensor on any device, and nothing could be done with it.
  for (const char* name :
       {"sparse_compressed_tensor.comp_plain_value",
        "sparse_compressed_tensor.comp_plain_value_size", "_sparse_compressed_tensor_unsafe",
        "_sparse_compressed_tensor_with_dims"}) {
    implementations("aten", Key::SparseCsrPrivateUse1).impl(name, refusal());
  }
  for (const char* name : {"_nested_tensor_from_tensor_list", "_nested_view_from_buffer"}) {
    aten_implementations().impl(name, refusal());
  }
  // Autograd asks a new result for these where an exception would abort the process.
  torch::Library& nested = implementations("aten", Key::NestedTensorPrivateUse1);
  nested.impl("_nested_tensor_size", TORCH_FN(at::native::_nested_tensor_size));
  nested.impl("_nested_tensor_strides", TORCH_FN(at::native::_nested_tensor_strides));
  nested.impl("_nested_tensor_storage_offsets",
              TORCH_FN(at::native::_nested_tensor_storage_offsets));
}

}  // namespace bridge
