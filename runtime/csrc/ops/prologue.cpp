#include "prologue.h"

#include "../device/library.h"
#include "python_values.h"

namespace bridge {

bool run_prologue(const Signature& signature, torch::jit::Stack& stack) {
  const Arguments arguments = torch::jit::last(stack, signature.parameters.size());
  // Mixed devices are refused before anything is written.
  common_device(signature, arguments);
  const c10::impl::ExcludeDispatchKeyGuard plain_dispatch(kKeysAboveKernels);
  const py::gil_scoped_acquire gil;
  const py::tuple inputs = torch_arguments(signature, arguments.slice(0, signature.input_count),
                                           /*unwrap_numbers=*/false);
  const py::object returned = signature.contract.prologue(*inputs);
  if (returned.is_none()) return false;
  torch::jit::drop(stack, arguments.size());
  stack.emplace_back(returned.cast<at::Tensor>());
  return true;
}

}  // namespace bridge
