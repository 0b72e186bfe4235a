// Launching a kernel of templates/kernels/_map.jinja, which computes each element by itself.
#pragma once

#include "kernel.h"

namespace bridge {

struct MapOperand {
  // Broadcast to the results' shape. If there is no tensor, every element is `value`.
  std::optional<BgTensor> tensor{};
  at::Scalar value = 0;
};

struct Map {
  c10::SmallVector<BgTensor, 2> results;  // of one shape, and not empty
  c10::SmallVector<MapOperand, 4> operands{};
  c10::SmallVector<at::Scalar, 4> numbers{};
  c10::SmallVector<bool, 4> options{};
  // The kernel's type variable T. It cannot be inferred from the tensors if all operands are
  // numbers, as in a comparison of two.
  std::optional<at::ScalarType> dtype{};
};

// How many consecutive elements one work item computes. It is `run` in the language's template.
inline int64_t elements_per_item = 1;

// Returns false, with nothing queued, if the kernel or the device lacks one of the dtypes.
bool launch_map(Kernel& kernel, const Map& map);

// Like `launch_map`, for a copy that may cast, broadcast, negate and change strides.
bool launch_copy(const BgTensor& destination, const BgTensor& source, bool negates);

}  // namespace bridge
