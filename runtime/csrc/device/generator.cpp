#include "generator.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>

#include <atomic>
#include <cstring>

#include "backend.h"

namespace bridge {
namespace {

using Words = std::array<uint64_t, 2>;

// The output function of SplitMix64.
uint64_t scramble(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// A Feistel network, so that no two states give the same result.
Words permute(Words words) {
  for (uint64_t round = 1; round <= 4; ++round) {
    words = {words[1], words[0] ^ scramble(words[1] + round * 0x9e3779b97f4a7c15)};
  }
  return words;
}

class DeviceGenerator final : public c10::GeneratorImpl {
 public:
  DeviceGenerator(c10::DeviceIndex device, uint64_t seed, uint64_t offset)
      : GeneratorImpl({kDeviceType, device}, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)),
        seed_(seed),
        offset_(offset) {}

  Words draw() { return permute({seed_, offset_++}); }

  void set_current_seed(uint64_t seed) override {
    seed_ = seed;
    offset_ = 0;
  }
  uint64_t current_seed() const override { return seed_; }
  uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom());
    return seed_;
  }
  uint64_t get_offset() const override { return offset_; }
  void set_offset(uint64_t offset) override { offset_ = offset; }

  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const Words words{seed_, offset_};
    const at::TensorBase state = at::detail::empty_cpu({sizeof(words)}, at::kByte);
    std::memcpy(state.mutable_data_ptr(), words.data(), sizeof(words));
    return state.getIntrusivePtr();
  }
  void set_state(const c10::TensorImpl& state) override {
    at::detail::check_rng_state(state);
    Words words;
    TORCH_CHECK(state.numel() == sizeof(words), "The state of a ", backend().name,
                " generator has ", sizeof(words), " bytes, but this one has ", state.numel(), ".");
    std::memcpy(words.data(), state.data(), sizeof(words));
    seed_ = words[0];
    offset_ = words[1];
  }

 private:
  DeviceGenerator* clone_impl() const override {
    return new DeviceGenerator(device().index(), seed_, offset_);
  }

  std::atomic<uint64_t> seed_;
  std::atomic<uint64_t> offset_;
};

}  // namespace

at::Generator new_generator(c10::DeviceIndex device) {
  return at::make_generator<DeviceGenerator>(resolve_device(device), c10::default_rng_seed_val, 0);
}

const at::Generator& default_generator(c10::DeviceIndex device) {
  static const auto* defaults = [] {
    auto* generators = new std::vector<at::Generator>();
    for (c10::DeviceIndex index = 0; index < backend().device_count; ++index) {
      generators->push_back(new_generator(index));
      generators->back().seed();
    }
    return generators;
  }();
  return (*defaults)[resolve_device(device)];
}

std::array<uint64_t, 2> draw_seed(const std::optional<at::Generator>& generator) {
  const at::Generator& chosen =
      generator && generator->defined() ? *generator : default_generator(-1);
  TORCH_CHECK(chosen.device().type() == kDeviceType, "Expected a '", backend().name,
              "' device type for generator but found '", chosen.device().type(), "'");
  return chosen.get<DeviceGenerator>()->draw();
}

at::Generator draw_cpu_generator(const std::optional<at::Generator>& generator) {
  // The whole state is filled in, because seeding mt19937 keeps only 32 bits. Two calls in about
  // 65,000 would then draw the same numbers.
  const Words seed = draw_seed(generator);
  at::mt19937 engine;
  at::mt19937_data_pod data = engine.data();
  for (size_t index = 0; index < data.state_.size(); ++index) {
    data.state_[index] = static_cast<uint32_t>(scramble(seed[0] + scramble(seed[1] + index)));
  }
  engine.set_data(data);
  at::Generator drawn = at::detail::createCPUGenerator();
  drawn.get<at::CPUGeneratorImpl>()->set_engine(engine);
  return drawn;
}

}  // namespace bridge
