#include "autograd.h"

#include <ATen/ScalarOps.h>

#include "../device/library.h"
#include "signature.h"

namespace bridge {
namespace {

class ForwardingKernel final : public c10::OperatorKernel {
 public:
  explicit ForwardingKernel(c10::OperatorHandle target) : target_(std::move(target)) {}

  void operator()(const c10::OperatorHandle& overload, c10::DispatchKeySet keys,
                  torch::jit::Stack* stack) const {
    for (auto value = stack->end() - std::ssize(overload.schema().arguments());
         value != stack->end(); ++value) {
      if (!value->isTensor() || !value->unsafeToTensorImpl()->is_wrapped_number()) continue;
      if (value->toTensor().key_set().has(c10::DispatchKey::FuncTorchGradWrapper)) {
        *value = at::native::wrapped_scalar_tensor(value->toTensor().item());
      }
    }
    target_.redispatchBoxed(keys, stack);
  }

 private:
  c10::OperatorHandle target_;
};

}  // namespace

void forward_autograd(const std::string& overload, const std::string& target) {
  const std::optional<c10::OperatorHandle> found = find_overload(target);
  TORCH_CHECK(found, "There is no operator ", target);
  register_boxed(overload, c10::DispatchKey::AutogradPrivateUse1,
                 std::make_unique<ForwardingKernel>(*found));
}

}  // namespace bridge
