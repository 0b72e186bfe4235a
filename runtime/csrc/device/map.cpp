#include "map.h"

#include <ATen/ceil_div.h>
#include <ATen/core/DimVector.h>

#include <numeric>

namespace bridge {
namespace {

using Strides = c10::SmallVector<int64_t, 6>;

// One dimension of the results, with each tensor's stride along it: results first, then operands.
struct Axis {
  int64_t size;
  Strides strides;
};
using Axes = c10::SmallVector<Axis, 4>;

int64_t broadcast_stride(const BgTensor& tensor, int64_t from_end) {
  const int64_t dim = tensor.ndim - from_end;
  return dim < 0 || tensor.sizes[dim] == 1 ? 0 : tensor.strides[dim];
}

// Merges the dimensions into as few axes as possible, but at least two. They are sorted by the
// first result's strides, with the innermost last.
Axes axes_of(const Map& map) {
  const BgTensor& first = map.results[0];
  Axes axes;
  for (int64_t dim = 0; dim < first.ndim; ++dim) {
    // An expanded result is written once.
    if (first.sizes[dim] == 1 || first.strides[dim] == 0) continue;
    Axis& axis = axes.emplace_back(Axis{first.sizes[dim], {}});
    for (const BgTensor& result : map.results) axis.strides.push_back(result.strides[dim]);
    for (const MapOperand& each : map.operands) {
      axis.strides.push_back(each.tensor ? broadcast_stride(*each.tensor, first.ndim - dim) : 0);
    }
  }
  std::ranges::sort(axes, std::greater(), [](const Axis& axis) { return axis.strides[0]; });

  Axes merged;
  for (Axis& axis : axes) {
    const auto steps_over = [&](int64_t outer, int64_t inner) {
      return outer == inner * axis.size;
    };
    if (!merged.empty() && std::ranges::equal(merged.back().strides, axis.strides, steps_over)) {
      axis.size *= merged.pop_back_val().size;
    }
    merged.push_back(std::move(axis));
  }
  const size_t tensor_count = map.results.size() + map.operands.size();
  while (merged.size() < 2) merged.insert(merged.begin(), Axis{1, Strides(tensor_count, 0)});
  return merged;
}

// The part of the last two axes that one work item computes.
struct Tile {
  int64_t height, width;
};

// May reorder `axes`.
Tile choose_tile(Axes& axes) {
  constexpr int64_t kShortLine = 8, kNarrowTile = 32;
  const auto tile_within = [&](int64_t widest) {
    const int64_t width =
        std::clamp<int64_t>(widest, 1, std::min(axes.back().size, elements_per_item));
    return Tile{elements_per_item / width, width};
  };
  // Starting a row costs more than a few elements do, so a short last axis trades places with the
  // one before it.
  if (Axis& outer = axes[axes.size() - 2]; axes.back().size < std::min(kShortLine, outer.size)) {
    std::swap(outer, axes.back());
    return tile_within(elements_per_item / outer.size);
  }
  // A transposed tensor uses whole cache lines only if the tiles are tall along its innermost axis.
  for (size_t tensor = 0; tensor < axes.back().strides.size(); ++tensor) {
    const auto is_innermost = [&](const Axis& axis) { return axis.strides[tensor] == 1; };
    const auto across = std::ranges::find_if(axes, is_innermost);
    if (axes.back().strides[tensor] <= 1 || across == axes.end()) continue;
    std::rotate(across, across + 1, axes.end() - 1);
    return tile_within(kNarrowTile);
  }
  return tile_within(elements_per_item);
}

// `starts` has, for each tensor, the element at which the axes begin.
bool launch_axes(Kernel& kernel, const Map& map, c10::ArrayRef<Axis> axes, Tile tile,
                 std::vector<int64_t> starts) {
  const size_t most_axes = kernel.declaration().parameters[1].count;
  if (axes.size() > most_axes) {
    for (int64_t step = 0; step < axes[0].size; ++step) {
      if (!launch_axes(kernel, map, axes.slice(1), tile, starts)) return false;
      std::ranges::transform(starts, axes[0].strides, starts.begin(), std::plus());
    }
    return true;
  }

  Launch launch(kernel, map.dtype);
  at::DimVector list(axes.size());
  size_t index = 0;
  const auto add = [&](const BgTensor* tensor) {
    if (tensor) {
      launch.add_tensor(tensor->memory, tensor->offset + starts[index] * tensor->itemsize,
                        static_cast<at::ScalarType>(tensor->dtype));
    } else {
      launch.add_no_tensor();
    }
    std::ranges::transform(axes, list.begin(), [&](const Axis& a) { return a.strides[index]; });
    launch.add_indices(list);
    ++index;
  };
  for (const BgTensor& result : map.results) add(&result);
  for (const MapOperand& operand : map.operands) {
    add(operand.tensor ? &*operand.tensor : nullptr);
    launch.add_number(operand.value);
  }
  for (const at::Scalar& number : map.numbers) launch.add_number(number);
  std::ranges::transform(axes, list.begin(), &Axis::size);
  launch.add_index(std::ssize(axes));
  launch.add_indices(list);
  launch.add_index(tile.height);
  launch.add_index(tile.width);
  for (const bool option : map.options) launch.add_option(option);
  if (!launch.is_complete()) {
    // Integer division by zero is the only fault that a formula can have. The message is PyTorch's.
    static const Fault zero_division(Fault::Type::Runtime, "ZeroDivisionError");
    launch.add_fault(zero_division);
  }
  list.back() = at::ceil_div(list.back(), tile.width);
  list[list.size() - 2] = at::ceil_div(list[list.size() - 2], tile.height);
  return launch.run(c10::multiply_integers(list));
}

// A complex128 tensor described as pairs of int64, since no kernel moves 16-byte elements.
struct Halves {
  explicit Halves(const BgTensor& whole)
      : sizes(whole.sizes, whole.sizes + whole.ndim), tensor(whole) {
    for (int64_t dim = 0; dim < whole.ndim; ++dim) strides.push_back(2 * whole.strides[dim]);
    sizes.push_back(2);
    strides.push_back(1);
    tensor = {whole.memory,    whole.offset,   BG_INT64,     8,
              2 * whole.numel, whole.ndim + 1, sizes.data(), strides.data()};
  }

  at::DimVector sizes, strides;
  BgTensor tensor;
};

}  // namespace

bool launch_map(Kernel& kernel, const Map& map) {
  const size_t tensors = map.results.size() + map.operands.size();
  Axes axes = axes_of(map);
  const Tile tile = choose_tile(axes);
  return launch_axes(kernel, map, axes, tile, std::vector<int64_t>(tensors));
}

bool launch_copy(const BgTensor& destination, const BgTensor& source, bool negates) {
  static Kernel& move = *new Kernel("copy.move");
  static Kernel& cast = *new Kernel("copy.cast");
  // As on the CPU, a strided copy of bools makes 1 of any byte but 0.
  if (destination.dtype != source.dtype || negates || source.dtype == BG_BOOL) {
    return launch_map(cast, {{destination}, {MapOperand{source}}, {}, {negates}});
  }
  if (source.dtype == BG_COMPLEX128) {
    return launch_copy(Halves(destination).tensor, Halves(source).tensor, false);
  }
  return launch_map(move, {{destination}, {MapOperand{source}}});
}

}  // namespace bridge
