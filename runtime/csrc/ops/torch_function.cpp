// Serving an operator with other operators: a decomposition, or an expression of the schema's.
#include "torch_function.h"

#include "../device/copies.h"
#include "../device/dtypes.h"
#include "outputs.h"
#include "python_values.h"

namespace bridge {
namespace {

void copy_result(const Call& call, const Output& output, at::Tensor result) {
  const at::Tensor& tensor = output.tensor;
  if (needs_reshape(call, output, result.sizes())) result = result.reshape(tensor.sizes());
  if (result.is_same(tensor)) return;
  copy_tensor(tensor, result.is_alias_of(tensor) ? result.clone() : result);
}

void deliver_tensor(const Call& call, Output& output, py::handle returned, bool is_view) {
  if (returned.is_none() || output.absent) return;
  const auto result = returned.cast<at::Tensor>();
  if (is_view) {
    output.tensor = result.alias();
    return;
  }
  if (!output.dtype) output.dtype = result.scalar_type();
  if (output.format == at::MemoryFormat::Contiguous) output.format = at::MemoryFormat::Preserve;
  output.result_strides = result.strides();
  // Always a copy: the result may be an input, or a constant that the function keeps.
  make_ready(call, output, result.sizes(), result.scalar_type());
  copy_result(call, output, result);
}

// Unlike a kernel, it needs no `Operands`: the operators that it calls prepare their own.
struct TorchFunction final : Way {
  explicit TorchFunction(py::handle linked) : function(linked.attr("function")) {
    if (!linked.attr("dtypes").is_none()) dtypes = read_dtypes(linked.attr("dtypes"));
  }

  bool serve(Call& call, Tally&) const override {
    if (dtypes && !call.computes_in(*dtypes)) return false;
    check_determinism(call);
    const py::gil_scoped_acquire gil;
    const py::tuple arguments = torch_arguments(call, /*unwrap_numbers=*/true);
    const uint64_t refusals = dtype_refusals;
    const auto returned =
        py::reinterpret_steal<py::object>(PyObject_Call(function.ptr(), arguments.ptr(), nullptr));
    // A function that lists its dtypes is never the last way, so it may decline.
    if (!returned && dtypes && lacked_a_dtype(refusals)) {
      PyErr_Clear();
      return false;
    }
    if (!returned) throw py::error_already_set();
    deliver_torch_results(call, returned);
    return true;
  }

  py::object function;
  std::optional<DTypes> dtypes;
};

}  // namespace

void deliver_torch_results(Call& call, py::handle returned) {
  if (!call.outputs.empty()) {
    deliver_results(call, returned, [&](Output& output, py::handle result, const Result& declared) {
      deliver_tensor(call, output, result, declared.is_view);
    });
  } else if (!returned.is_none()) {
    copy_result(call, sole_mutated_output(call), returned.cast<at::Tensor>());
  }
}

bool lacked_a_dtype(uint64_t refusals) {
  return dtype_refusals != refusals &&
         (PyErr_ExceptionMatches(PyExc_TypeError) || PyErr_ExceptionMatches(PyExc_RuntimeError));
}

std::unique_ptr<Way> make_torch_function(py::handle linked) {
  return std::make_unique<TorchFunction>(linked);
}

}  // namespace bridge
