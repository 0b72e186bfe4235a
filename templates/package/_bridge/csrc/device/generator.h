// The device's random number generators.
#pragma once

#include <ATen/core/Generator.h>

namespace bridge {

at::Generator new_generator(c10::DeviceIndex device);
const at::Generator& default_generator(c10::DeviceIndex device);

// A device generator keeps all its state in a CPU generator of its own. The fallback draws from
// that one directly, and a NumPy kernel from a stream that it seeds.
at::Generator host_engine(const std::optional<at::Generator>& generator, c10::DeviceIndex device);
std::array<uint64_t, 2> draw_seed(const at::Generator& engine);

}  // namespace bridge
