// The device's random number generators.
#pragma once

#include <ATen/core/Generator.h>

namespace bridge {

at::Generator new_generator(c10::DeviceIndex device);
const at::Generator& default_generator(c10::DeviceIndex device);

// As on CUDA, a generator's state is a seed and an offset, which is the layout that DTensor relies
// on. Each draw advances the offset by one, and gives 128 bits with which to seed one operator
// call. Without a `generator`, both functions use the current device's default.
std::array<uint64_t, 2> draw_seed(const std::optional<at::Generator>& generator);
at::Generator draw_cpu_generator(const std::optional<at::Generator>& generator);

}  // namespace bridge
