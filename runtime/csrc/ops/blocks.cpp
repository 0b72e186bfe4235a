#include "blocks.h"

#include <ATen/ExpandUtils.h>

#include "../device/descriptors.h"
#include "../device/storage.h"
#include "aliases.h"
#include "outputs.h"

namespace bridge {
namespace {

// `dim` is negative, since tensors broadcast from their last dimension.
at::Tensor part_of(const at::Tensor& tensor, int64_t dim, int64_t start, int64_t length) {
  if (tensor.dim() < -dim || tensor.size(dim) == 1) return tensor;
  at::DimVector sizes(tensor.sizes());
  sizes.end()[dim] = length;
  return view_of(tensor, tensor.scalar_type(), sizes, tensor.strides(),
                 tensor.storage_offset() + start * tensor.stride(dim));
}

int64_t outermost_dimension(const at::Tensor& tensor) {
  int64_t outermost = 0;
  for (int64_t dim = -tensor.dim(); dim < 0; ++dim) {
    if (tensor.size(dim) == 1) continue;
    if (outermost == 0 || tensor.stride(dim) > tensor.stride(outermost)) outermost = dim;
  }
  return outermost;
}

void split(Call& call, int64_t block, c10::function_ref<void(Call&)> run) {
  const at::Tensor& result = call.outputs[0].tensor;
  if (result.numel() <= block) return run(call);
  const int64_t dim = outermost_dimension(result), size = result.size(dim);
  const int64_t step = std::max<int64_t>(1, block / (result.numel() / size));
  for (int64_t start = 0; start < size; start += step) {
    const auto part = [&](const at::Tensor& tensor) {
      return part_of(tensor, dim, start, std::min(step, size - start));
    };
    c10::SmallVector<c10::IValue, 6> arguments;
    for (const c10::IValue& whole : call.arguments) arguments.push_back(map_tensors(whole, part));
    Call smaller = call;
    smaller.arguments = arguments;
    for (Output& output : smaller.outputs) {
      output.tensor = part(output.tensor);
      output.sizes.reset();
    }
    split(smaller, block, run);
  }
}

bool is_planned_larger(const Output& output, int64_t block) {
  return output.dtype && (output.ready || output.sizes) &&
         c10::multiply_integers(output.shape()) > block;
}

// Writing one block must not change what a later one reads.
bool can_split(const Call& call, const at::Tensor& output) {
  bool can = !is_expanded(output);
  for (const c10::IValue& argument : call.inputs()) {
    for_each_tensor(argument, [&](const at::Tensor& input) {
      can &= at::is_expandable_to(input.sizes(), output.sizes()) &&
             (!spans_overlap(input, output) || same_elements(input, output));
    });
  }
  return can;
}

}  // namespace

void run_in_blocks(Call& call, int64_t block, c10::function_ref<void(Call&)> run) {
  const auto is_large = [&](const Output& output) { return is_planned_larger(output, block); };
  if (call.outputs.empty() || !std::ranges::all_of(call.outputs, is_large)) return run(call);
  // The numbers that a seed gives must not depend on the size of a block.
  bool splits = !call.overload.hasTag(at::Tag::nondeterministic_seeded);
  for (Output& output : call.outputs) {
    make_ready(call, output, {}, {});
    splits &= can_split(call, output.tensor);
  }
  splits ? split(call, block, run) : run(call);
}

}  // namespace bridge
