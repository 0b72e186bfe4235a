// Serving an operator with a Python function that launches generated kernels.
#include <ATen/PythonTorchFunctionTLS.h>
#include <c10/util/ScopeExit.h>

#include "../device/dtypes.h"
#include "../device/storage.h"
#include "operands.h"
#include "outputs.h"
#include "python_kernels.h"
#include "python_values.h"
#include "torch_function.h"

namespace bridge {
namespace {

struct Launcher final : Way {
  explicit Launcher(py::handle linked);
  bool serve(Call& call, Tally&) const override;

  py::object function;
  DTypes dtypes;
  bool takes_out;
  bool when_empty;
  Needs needs{Residence::Device};
};

class LauncherCall {
 public:
  LauncherCall(Call& call, const Launcher& launcher)
      : call_(call), launcher_(launcher), operands_(call, launcher.needs) {}

  bool run() {
    launcher_.check_determinism(call_);
    if (launcher_.takes_out) {
      complete_plan(call_, "launcher");
      for (Output& output : call_.outputs) make_ready(call_, output, {}, {});
      call_.is_counted = launcher_.when_empty || !has_nothing_to_write(call_);
      if (!call_.is_counted) return true;
    }
    c10::SmallVector<c10::IValue, 12> values;
    for (size_t index = 0; index < call_.signature.input_count; ++index) {
      values.push_back(prepared(index));
    }
    c10::SmallVector<c10::IValue, 3> outs;
    for (const Output& output : launcher_.takes_out ? call_.outputs : c10::ArrayRef<Output>()) {
      outs.push_back(output.absent ? at::Tensor() : operands_.output(output));
    }
    if (!invoke(values, outs)) return false;
    operands_.write_back();
    return true;
  }

 private:
  c10::IValue prepared(size_t index) {
    const c10::IValue& value = call_.arguments[index];
    if (call_.signature.parameters[index].type == ValueType::Scalar && !value.isNone()) {
      return operands_.scalar(index);
    }
    return map_tensors(value,
                       [&](const at::Tensor& tensor) { return operands_.input(index, tensor); });
  }

  bool invoke(Arguments values, Arguments outs) {
    const py::gil_scoped_acquire gil;
    const py::tuple arguments = torch_arguments(call_.signature, values, /*unwrap_numbers=*/false);
    py::dict keywords;
    if (launcher_.takes_out) {
      py::tuple results(outs.size());
      for (size_t index = 0; index < outs.size(); ++index) {
        results[index] = from_torch_value(outs[index], ValueType::Tensor, false);
      }
      keywords["out"] = outs.size() == 1 ? py::object(results[0]) : results;
    }
    // In a backward pass the arguments can be tensor subclasses that autograd saved. Their
    // __torch_function__ has already handled the call, and must not see the launcher's operators.
    using TorchFunctions = at::impl::PythonTorchFunctionTLS;
    const auto restore = c10::make_scope_exit([before = TorchFunctions::get_disabled_state()] {
      TorchFunctions::set_disabled_state(before);
    });
    TorchFunctions::set_disabled_state(at::impl::TorchFunctionDisabledState::ALL_DISABLED);
    const uint64_t refusals = dtype_refusals;
    const auto returned = py::reinterpret_steal<py::object>(
        PyObject_Call(launcher_.function.ptr(), arguments.ptr(), keywords.ptr()));
    if (!returned && (PyErr_ExceptionMatches(declined_error) || lacked_a_dtype(refusals))) {
      PyErr_Clear();
      return false;
    }
    if (!returned) throw py::error_already_set();
    if (returned.ptr() == Py_NotImplemented) return false;
    if (!launcher_.takes_out) deliver_torch_results(call_, returned);
    return true;
  }

  Call& call_;
  const Launcher& launcher_;
  Operands operands_;
};

Launcher::Launcher(py::handle linked)
    : function(linked.attr("function")),
      dtypes(read_dtypes(linked.attr("dtypes"))),
      takes_out(linked.attr("keywords").contains("out")),
      when_empty(linked.attr("way").attr("when_empty").cast<bool>()) {
  needs.contiguous = linked.attr("way").attr("contiguous").cast<bool>();
  needs.inplace_safe = linked.attr("way").attr("inplace_safe").cast<bool>();
}

// Launchers keep element positions in int64 tensors, which overflow if int64 is narrowed to int32.
bool has_positions_beyond_int32(const Call& call) {
  bool found = std::ranges::any_of(call.outputs, [](const Output& output) {
    return (output.ready || output.sizes) && c10::multiply_integers(output.shape()) > INT32_MAX;
  });
  for (const c10::IValue& argument : call.arguments) {
    for_each_tensor(argument, [&](const at::Tensor& tensor) {
      found |= std::max<size_t>(tensor.numel(), span_bytes(tensor) / tensor.itemsize()) > INT32_MAX;
    });
  }
  return found;
}

bool Launcher::serve(Call& call, Tally&) const {
  if (!call.computes_in(dtypes) || writes_expanded(call)) return false;
  if (backend().narrows_int64 && has_positions_beyond_int32(call)) return false;
  const Outputs planned = call.outputs;
  if (LauncherCall(call, *this).run()) return true;
  call.outputs = planned;
  return false;
}

}  // namespace

std::unique_ptr<Way> make_launcher(py::handle linked) {
  return std::make_unique<Launcher>(linked);
}

}  // namespace bridge
