// Launching a kernel of templates/kernels/_map.jinja, which computes each element by itself.
#pragma once

#include "kernel.h"

namespace bridge {

struct MapOperand {
  // It is broadcast to the results' shape. Without one, every element is `value`.
  std::optional<BgTensor> tensor{};
  at::Scalar value = 0;
};

struct Map {
  c10::SmallVector<BgTensor, 2> results;  // of one shape, and not empty
  c10::SmallVector<MapOperand, 4> operands{};
  c10::SmallVector<at::Scalar, 4> numbers{};
  c10::SmallVector<bool, 4> options{};
  // The kernel's T, which no tensor tells where numbers are compared.
  std::optional<at::ScalarType> dtype{};
};

// How many consecutive elements one work item takes. The language says.
inline int64_t elements_per_item = 1;

// Returns false, with nothing queued, if the kernel or the device lacks one of the dtypes.
bool launch_map(Kernel& kernel, const Map& map);

// The same for a copy that may cast, broadcast, negate and change strides.
bool launch_copy(const BgTensor& destination, const BgTensor& source, bool negates);

}  // namespace bridge
