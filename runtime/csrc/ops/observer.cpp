#include "observer.h"

#include "../device/descriptors.h"
#include "../device/library.h"
#include "python_values.h"

namespace bridge {
namespace {

// Guarded by the GIL. Never destroyed, since static destructors run after Python has exited.
py::object& current_observer = *new py::object();

decltype(auto) with_gil_released(const auto& work) {
  const py::gil_scoped_release released;
  return work();
}

template <class Declaration>
py::list last_values(const torch::jit::Stack& stack, const std::vector<Declaration>& declared) {
  const Arguments values = torch::jit::last(stack, declared.size());
  py::list converted;
  for (size_t index = 0; index < values.size(); ++index) {
    converted.append(
        from_torch_value(values[index], declared[index].type, /*unwrap_numbers=*/false));
  }
  return converted;
}

py::object announce(const Form& form, const torch::jit::Stack& stack) {
  // A second reference, in case another thread removes the observer meanwhile.
  const py::object observer = current_observer;
  if (observer.is_none()) return observer;
  const std::vector<Parameter>& parameters = form.signature.parameters;
  py::list written;
  for (size_t index = 0; index < parameters.size(); ++index) {
    if (parameters[index].mutated) written.append(index);
  }
  return observer(form.signature.name, last_values(stack, parameters), written,
                  std::ranges::any_of(form.op.ways, &Way::asks_for_generator));
}

bool copy_observed(const at::Tensor& destination, const at::Tensor& source,
                   c10::function_ref<bool()> copy) {
  const py::gil_scoped_acquire gil;
  const c10::impl::ExcludeDispatchKeyGuard plain_dispatch(kKeysAboveKernels);
  py::object finish = current_observer;
  if (!finish.is_none()) {
    finish = finish("aten::copy_", py::list(py::make_tuple(destination, source, false)),
                    std::vector{0}, false);
  }
  const bool copied = with_gil_released(copy);
  if (copied && !finish.is_none()) finish(std::vector{destination}, py::none());
  return copied;
}

}  // namespace

void set_observer(py::object observer) {
  current_observer = std::move(observer);
  is_observed = !current_observer.is_none();
  copy_observer = is_observed ? copy_observed : nullptr;
}

void serve_observed(const Form& form, const c10::OperatorHandle& overload,
                    torch::jit::Stack* stack) {
  const py::gil_scoped_acquire gil;
  const c10::impl::ExcludeDispatchKeyGuard plain_dispatch(kKeysAboveKernels);
  const py::object finish = announce(form, *stack);
  const Way& way = with_gil_released([&]() -> const Way& { return serve(form, overload, stack); });
  if (!finish.is_none()) finish(last_values(*stack, form.signature.results), way.spec);
}

}  // namespace bridge
