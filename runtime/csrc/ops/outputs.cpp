#include "outputs.h"

#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/TensorIterator.h>
#include <ATen/native/Resize.h>

#include "../device/storage.h"
#include "contract_results.h"
#include "overlap.h"
#include "plain_calls.h"
#include "promotion.h"
#include "python_values.h"

namespace bridge {
namespace {

void run_as_out_form(Call& call) {
  const Structured& structured = *call.signature.structured;
  const auto check_with = [&](const at::Tensor& out) {
    std::vector<c10::IValue> arguments = call.arguments.vec();
    arguments.emplace_back(out);
    find_structured(structured.checked_by)->run(arguments.data());
  };
  at::Tensor& output = call.outputs[0].tensor;
  if (!output.defined()) {
    try {
      output = new_tensor({0}, structured.run(call.arguments.data())[0].scalar_type());
    } catch (const c10::Error&) {
      // A hand-written meta kernel words its errors differently. The out= form raises the CPU's
      // error.
      if (call.promoted) check_with(new_tensor({0}, *call.promoted));
      throw;
    }
  }
  check_with(output);
}

void run_meta_function(Call& call) {
  if (!call.signature.structured->checked_by.empty() && call.outputs.size() == 1) {
    return run_as_out_form(call);
  }
  const MetaResults planned = call.signature.structured->run(call.arguments.data());
  if (call.kind != FormKind::Functional) return;
  for (size_t index = 0; index < planned.size(); ++index) {
    const at::Tensor& meta = planned[index];
    if (!meta.defined()) continue;
    call.outputs[index].tensor = new_tensor(meta.sizes(), meta.strides(), meta.scalar_type());
    if (meta.is_conj()) call.outputs[index].tensor._set_conj(true);
  }
}

void run_or_recall_meta_function(Call& call) {
  const Structured& structured = *call.signature.structured;
  // A TensorIterator operator that is not pointwise, such as a loss, can return another shape.
  const bool may_be_plain = structured.takes_host_scalars && call.op.pointwise &&
                            call.kind != FormKind::Out && call.outputs.size() == 1;
  const PlainCall plain(may_be_plain ? call.arguments : Arguments(),
                        call.kind == FormKind::InPlace);
  if (!plain) return run_meta_function(call);
  at::Tensor& output = call.outputs[0].tensor;
  if (const auto dtype = plain.recall(structured.last_plain_call)) {
    if (!output.defined()) output = new_tensor(plain.sizes(), *dtype);
    return;
  }
  run_meta_function(call);
  if (output.sizes() == plain.sizes())
    plain.remember(structured.last_plain_call, output.scalar_type());
}

void plan_structured(Call& call) {
  const Structured& structured = *call.signature.structured;
  run_or_recall_meta_function(call);
  for (Output& output : call.outputs) {
    output.ready = output.tensor.defined();
    if (output.ready) output.dtype = output.tensor.scalar_type();
    if (output.given) check_structured_overlap(call, output.tensor);
  }
  if (!call.promoted || call.outputs.size() != 1) return;

  // With integer inputs and a float out=, `add` computes in integers but `sin` in floats. Only the
  // functional form's result dtype shows which.
  Output& output = call.outputs[0];
  if (output.given && call.op.pointwise && output.dtype != call.promoted) {
    output.dtype =
        find_structured(structured.functional)->run(call.arguments.data())[0].scalar_type();
  }
  if (!is_inexact(*call.promoted) && is_inexact(*output.dtype)) call.promoted = output.dtype;
}

// Takes the rule's layout. The rule's shape and dtype are used only if they are not known yet.
void apply_rule(Output& output, const Output& rule) {
  output.layout = rule.layout;
  output.format = rule.format;
  if (output.ready) return;
  if (!output.sizes) output.sizes = rule.sizes;
  if (!output.outline) output.outline = rule.outline;
  if (!output.dtype) output.dtype = rule.dtype;
  output.absent = (output.absent || rule.absent) && !output.sizes && !output.given;
  if (output.items.empty()) output.items = rule.items;
}

void apply_rules(Call& call, const Outputs& rules) {
  for (size_t index = 0; index < std::min(rules.size(), call.outputs.size()); ++index) {
    apply_rule(call.outputs[index], rules[index]);
  }
}

Outputs entry_rules(const Call& call) {
  if (!call.op.output) return {};
  const py::gil_scoped_acquire gil;
  return read_rules(call.op.output(*torch_arguments(call, /*unwrap_numbers=*/false)));
}

// Gives each result the operands' broadcast shape and order of dimensions, unless the entry's
// `output` rule states its shape.
void plan_pointwise(Call& call, const Outputs& own_rules) {
  c10::SmallVector<const at::Tensor*, 4> tensors;
  at::DimVector sizes;
  bool contiguous = true;
  // If the operator returns only lists, the items of a list argument need not have one shape.
  const bool joins_lists =
      std::ranges::count(call.signature.results, ValueType::Tensor, &Result::type);
  for (const c10::IValue& input : call.inputs()) {
    if (input.isList() && !joins_lists) continue;
    for_each_tensor(input, [&](const at::Tensor& tensor) {
      tensors.push_back(&tensor);
      if (tensor.sizes() != at::IntArrayRef(sizes)) {
        sizes = at::infer_size_dimvector(sizes, tensor.sizes());
      }
      contiguous &= tensor.is_contiguous();
    });
  }
  at::Tensor layout;
  if (!contiguous && call.kind != FormKind::InPlace) {
    // TensorIterator decides the order of dimensions. The bytes that it allocates go untouched.
    at::TensorIteratorConfig config;
    config.check_all_same_dtype(false).check_all_same_device(false);
    config.declare_static_dtype_and_device(at::kByte, at::kCPU).add_owned_output({});
    for (const at::Tensor* tensor : tensors) config.add_const_input(*tensor);
    layout = config.build().output();
  }
  for (size_t index = 0; index < call.outputs.size(); ++index) {
    if (index < own_rules.size() && own_rules[index].sizes) continue;
    Output& output = call.outputs[index];
    if (!output.sizes && !output.absent) output.sizes = sizes;
    output.layout = layout;
  }
}

at::DimVector planned_strides(const Output& output, at::IntArrayRef sizes) {
  if (output.layout.defined() && output.layout.sizes() == sizes) {
    if (output.layout.is_non_overlapping_and_dense()) return at::DimVector(output.layout.strides());
    return at::DimVector(at::infer_dense_strides(sizes, output.layout.strides()));
  }
  if (output.format == at::MemoryFormat::Preserve && output.result_strides.size() == sizes.size()) {
    return at::DimVector(at::infer_dense_strides(sizes, output.result_strides));
  }
  if (output.format == at::MemoryFormat::ChannelsLast && sizes.size() == 4) {
    return at::DimVector(c10::get_channels_last_strides_2d(sizes));
  }
  if (output.format == at::MemoryFormat::ChannelsLast3d && sizes.size() == 5) {
    return at::DimVector(c10::get_channels_last_strides_3d(sizes));
  }
  return c10::contiguous_strides(sizes);
}

// A few CPU kernels change the strides that their meta function chose, and a rule can say so.
void apply_planned_layouts(Call& call) {
  for (Output& output : call.outputs) {
    if (!output.ready) continue;
    if (!output.layout.defined() && output.format == at::MemoryFormat::Contiguous) continue;
    const at::DimVector sizes(output.tensor.sizes());
    restride(output.tensor, sizes, planned_strides(output, sizes));
  }
}

void check_given_dtype(const Call& call, const Output& output) {
  const at::ScalarType given = output.tensor.scalar_type();
  OutDType rule = call.op.out_dtype;
  if (call.kind == FormKind::InPlace) rule = call.op.pointwise ? OutDType::Cast : OutDType::Any;
  TORCH_CHECK(rule != OutDType::Exact || given == output.dtype,
              "Expected out tensor to have dtype ", c10::scalarTypeToTypeMeta(*output.dtype),
              ", but got ", output.tensor.dtype(), " instead");
  TORCH_CHECK(rule != OutDType::Cast || c10::canCast(*output.dtype, given), "result type ",
              *output.dtype, " can't be cast to the desired output type ", given);
}

void check_outline(const Call& call, at::IntArrayRef outline, at::IntArrayRef sizes) {
  const auto fits = [](int64_t known, int64_t size) { return known == kAnySize || known == size; };
  TORCH_CHECK(std::ranges::equal(outline, sizes, fits), "The kernel of ", call.signature.name,
              " returned shape ", sizes, " for an output of shape ", outline, ", where ", kAnySize,
              " is any size");
}

at::DimVector without_ones(at::IntArrayRef sizes) {
  at::DimVector kept;
  std::ranges::remove_copy(sizes, std::back_inserter(kept), 1);
  return kept;
}

}  // namespace

void plan_outputs(Call& call, RememberedResults* remembered) {
  if (call.kind == FormKind::InPlace || call.kind == FormKind::Out) {
    const Arguments given = call.kind == FormKind::InPlace
                                ? call.arguments.slice(0, 1)
                                : call.arguments.slice(call.signature.input_count);
    for (const c10::IValue& argument : given) {
      Output& output = call.outputs.emplace_back();
      output.tensor = argument.toTensor();
      output.given = true;
    }
  } else {
    for (const Result& result : call.signature.results) {
      if (!result.alias_of || result.is_view) call.outputs.emplace_back();
    }
  }
  const bool is_structured = call.signature.structured && call.kind != FormKind::Mutating;
  if (is_structured) plan_structured(call);
  if (is_structured && !remembered && !call.op.output) return;

  // The contract comes first, so the entry's own rules can only add to it.
  if (remembered) apply_rules(call, *contract_results(call, *remembered));
  const Outputs own_rules = entry_rules(call);
  apply_rules(call, own_rules);
  if (is_structured) {
    if (call.kind == FormKind::Functional) apply_planned_layouts(call);
    return;
  }
  if (call.op.pointwise) plan_pointwise(call, own_rules);
  if (call.kind == FormKind::InPlace) {
    Output& self = call.outputs[0];
    if (!self.sizes) self.sizes.emplace(self.tensor.sizes());
  }
}

void complete_plan(Call& call, const char* who) {
  for (Output& output : call.outputs) {
    if (output.ready || output.absent) continue;
    TORCH_CHECK(output.sizes || output.is_left_to_kernel, "The ", who, " of ", call.signature.name,
                " is given its results to ",
                "fill, but the shape of one is not known beforehand. Give its entry an `output` ",
                "rule.");
    if (output.dtype) continue;
    output.dtype = output.given && !call.promoted
                       ? output.tensor.scalar_type()
                       : dtype_of_result(call, call.deciding_dtype().value_or(at::kFloat));
  }
}

void make_ready(const Call& call, Output& output, at::IntArrayRef sizes, at::ScalarType computed) {
  if (output.ready || output.absent) return;
  if (!output.sizes) output.sizes.emplace(sizes);
  sizes = *output.sizes;
  if (output.outline) check_outline(call, *output.outline, sizes);
  if (!output.dtype) output.dtype = dtype_of_result(call, computed);
  output.ready = true;
  if (!output.given) {
    output.tensor = new_tensor(sizes, planned_strides(output, sizes), *output.dtype);
    return;
  }
  check_given_dtype(call, output);
  if (call.signature.contract.keeps_out_shape &&
      output.tensor.numel() == c10::multiply_integers(sizes)) {
    sizes = output.tensor.sizes();
  }
  check_overlap(call, output.tensor, sizes);
  if (at::native::resize_output(output.tensor, sizes)) {
    restride(output.tensor, sizes, planned_strides(output, sizes));
  }
}

bool has_nothing_to_write(const Call& call) {
  return !call.kernel_writes_any() && !call.outputs.empty() &&
         std::ranges::all_of(call.outputs, [](const Output& output) {
           return output.absent || (!output.is_left_to_kernel && output.tensor.numel() == 0);
         });
}

bool is_expanded(const at::Tensor& tensor) {
  return at::has_internal_overlap(tensor) == at::MemOverlap::Yes;
}

bool writes_expanded(const Call& call) {
  bool found = std::ranges::any_of(call.outputs, [](const Output& output) {
    return output.given && is_expanded(output.tensor);
  });
  for (size_t index = 0; index < call.signature.input_count; ++index) {
    if (!call.kernel_writes(index)) continue;
    for_each_tensor(call.arguments[index],
                    [&](const at::Tensor& tensor) { found |= is_expanded(tensor); });
  }
  return found;
}

bool needs_reshape(const Call& call, const Output& output, at::IntArrayRef sizes) {
  const at::IntArrayRef expected = output.shape();
  if (sizes != expected) {
    const bool may_broadcast =
        call.op.pointwise || (call.kind == FormKind::InPlace && sizes.empty());
    if (may_broadcast && at::is_expandable_to(sizes, output.tensor.sizes())) return false;
    TORCH_CHECK(without_ones(sizes) == without_ones(expected), "The kernel of ",
                call.signature.name, " returned shape ", sizes, " for an output of shape ",
                expected);
  }
  return sizes != output.tensor.sizes();
}

}  // namespace bridge
