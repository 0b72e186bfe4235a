// Serving an operator with other operators: a decomposition, or an expression of the schema's.
#include "../device/copies.h"
#include "../device/counters.h"
#include "outputs.h"
#include "python_values.h"

namespace bridge {
namespace {

void copy_result(const Call& call, const at::Tensor& output, at::Tensor result) {
  if (needs_reshape(call, output, result.sizes())) result = result.reshape(output.sizes());
  if (result.is_same(output)) return;
  copy_tensor(output, result.is_alias_of(output) ? result.clone() : result);
}

void deliver_tensor(const Call& call, Output& output, py::handle returned, bool is_view) {
  if (returned.is_none()) return;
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
  copy_result(call, output.tensor, result);
}

}  // namespace

void run_torch_function(Call& call) {
  decomposed_calls.add(call.signature.label());
  const py::gil_scoped_acquire gil;
  const py::object returned = call.op.function(*torch_arguments(call, /*unwrap_numbers=*/true));
  if (call.outputs.empty()) {
    if (!returned.is_none())
      copy_result(call, sole_mutated_tensor(call), returned.cast<at::Tensor>());
    return;
  }
  deliver_results(call, returned, [&](Output& output, py::handle result, const Result& declared) {
    deliver_tensor(call, output, result, declared.is_view);
  });
}

}  // namespace bridge
