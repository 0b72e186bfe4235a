// The device's random number generators.
#pragma once

#include <ATen/core/Generator.h>

namespace bridge {

at::Generator new_generator(c10::DeviceIndex device);
const at::Generator& default_generator(c10::DeviceIndex device);

// As on CUDA, a generator's state is a seed and an offset, which is the layout that DTensor relies
// on. Each call of an operator takes one offset, and gets 128 bits with which to start a stream.
// With no generator given, these use the current device's.
std::array<uint64_t, 2> draw_seed(const std::optional<at::Generator>& generator);
at::Generator draw_cpu_generator(const std::optional<at::Generator>& generator);

}  // namespace bridge
