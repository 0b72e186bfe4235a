#include "autograd.h"

#include <ATen/ScalarOps.h>
#include <torch/csrc/jit/python/pybind_utils.h>

#include "../device/gil.h"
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

class PythonFallback final : public c10::OperatorKernel {
 public:
  // The reference is never released, because the dispatcher outlives the interpreter.
  explicit PythonFallback(py::function function) : function_(function.release()) {}

  void operator()(const c10::OperatorHandle& overload, c10::DispatchKeySet,
                  torch::jit::Stack* stack) const {
    const HeldGil gil;
    py::list given;
    for (c10::IValue& value : torch::jit::pop(*stack, overload.schema().arguments().size())) {
      given.append(torch::jit::toPyObject(std::move(value)));
    }
    const py::object returned = function_(c10::toString(overload.operator_name()), *given);
    const auto& results = overload.schema().returns();
    for (size_t index = 0; index < results.size(); ++index) {
      const py::object item = results.size() == 1 ? returned : returned[py::int_(index)];
      stack->push_back(torch::jit::toIValue(item, results[index].real_type()));
    }
  }

 private:
  py::handle function_;
};

}  // namespace

void set_autograd_fallback(py::function fallback) {
  auto kernel = std::make_unique<PythonFallback>(std::move(fallback));
  implementations("_", c10::DispatchKey::AutogradPrivateUse1)
      .fallback(torch::CppFunction::makeFromBoxedFunctor(std::move(kernel)));
}

void forward_autograd(const std::string& overload, const std::string& target) {
  const std::optional<c10::OperatorHandle> found = find_overload(target);
  TORCH_CHECK(found, "There is no operator ", target);
  register_boxed(overload, c10::DispatchKey::AutogradPrivateUse1,
                 std::make_unique<ForwardingKernel>(*found));
}

}  // namespace bridge
