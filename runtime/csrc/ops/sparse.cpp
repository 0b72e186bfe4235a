#include "sparse.h"

#include <ATen/native/DispatchStub.h>

#include "../device/backend.h"
#include "../device/library.h"
#include "fallback.h"
#include "signature.h"
#include "sparse_staging.h"

// PyTorch exports this hook, but does not ship the header that declares it.
namespace at::native {
using FlattenIndices = Tensor (*)(const Tensor&, IntArrayRef);
DECLARE_DISPATCH(FlattenIndices, flatten_indices_stub)
}  // namespace at::native

namespace bridge {
namespace {

auto& conversions_to_sparse = *new std::set<std::string>();

// Runs the function that PyTorch registers for the CPU on the device's own tensors.
class SharedSparseKernel final : public c10::OperatorKernel {
 public:
  SharedSparseKernel(const c10::OperatorHandle& overload, c10::DispatchKey cpu_key,
                     bool mixes_devices)
      : signature_(overload, false, {}), cpu_key_(cpu_key), mixes_devices_(mixes_devices) {}

  void operator()(const c10::OperatorHandle& overload, c10::DispatchKeySet,
                  torch::jit::Stack* stack) const {
    const Arguments arguments = torch::jit::last(*stack, signature_.parameters.size());
    // PyTorch makes a COO tensor on the current device, whichever was asked for.
    const DeviceScope scope(mixes_devices_ ? current_device()
                                           : common_device(signature_, arguments));
    overload.callBoxedForDispatchKey(cpu_key_, *stack);
  }

 private:
  Signature signature_;
  c10::DispatchKey cpu_key_;
  bool mixes_devices_;
};

// Each element's flat index in the dense tensor. PyTorch uses it to check that a tensor is
// coalesced.
at::Tensor flatten_indices(const at::Tensor& given, at::IntArrayRef sizes) {
  // A flat index can exceed int32 even though every index fits, so a narrowing device uses the CPU.
  const at::Tensor indices = backend().narrows_int64 ? given.cpu() : given;
  at::Tensor places = indices.select(0, 0);
  for (int64_t dim = 1; dim < indices.size(0); ++dim) {
    places = indices.select(0, dim).add(places, sizes[dim]);
  }
  return places;
}

// Assigning to a compressed sparse tensor's `data` changes its device and dtype, but not its
// indices and values. When this function returns false, Module.to() makes a new parameter instead.
bool has_same_members(const at::Tensor& self, const at::Tensor& from) {
  if (self.layout() != from.layout()) return false;
  return std::ranges::equal(members_of(self), members_of(from), &at::Tensor::is_same);
}

void refuse_sparse(const c10::OperatorHandle& overload, torch::jit::Stack*) {
  TORCH_CHECK_NOT_IMPLEMENTED(false, overload.operator_name(), " does not take this sparse layout ",
                              "on ", backend().name,
                              ". Convert the tensor first, as with .to_dense() or .to_sparse().");
}

}  // namespace

bool converts_to_sparse(const std::string& name) {
  return conversions_to_sparse.contains(name);
}

void register_sparse(const std::set<std::string>& on_one_device,
                     const std::set<std::string>& across_devices,
                     std::set<std::string> from_dense) {
  conversions_to_sparse = std::move(from_dense);
  at::native::flatten_indices_stub.set_privateuse1_dispatch_ptr(&flatten_indices);
  using Key = c10::DispatchKey;
  implementations("aten", Key::SparseCsrPrivateUse1)
      .impl("_has_compatible_shallow_copy_type", TORCH_FN(has_same_members));
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  const std::vector<c10::OperatorName> names = dispatcher.getAllOpNames();
  for (const auto& [key, cpu_key] : {std::pair(Key::SparsePrivateUse1, Key::SparseCPU),
                                     std::pair(Key::SparseCsrPrivateUse1, Key::SparseCsrCPU)}) {
    implementations("_", key).fallback(torch::CppFunction::makeFromBoxedFunction<&refuse_sparse>());
    // Each operator is registered by name, since a composite kernel meant for dense tensors would
    // take precedence over a fallback.
    for (const c10::OperatorName& name : names) {
      if (!name.name.starts_with("aten::")) continue;
      const std::optional<c10::OperatorHandle> overload = dispatcher.findSchema(name);
      if (!overload || !overload->hasKernelForDispatchKey(cpu_key)) continue;
      const bool mixes_devices = across_devices.contains(name.name);
      if (mixes_devices || on_one_device.contains(name.name)) {
        register_boxed(c10::toString(name), key,
                       std::make_unique<SharedSparseKernel>(*overload, cpu_key, mixes_devices));
      } else {
        implementations("aten", key)
            .impl(c10::toString(name).c_str(),
                  torch::CppFunction::makeFromBoxedFunction<&fall_back>());
      }
    }
  }
}

}  // namespace bridge
