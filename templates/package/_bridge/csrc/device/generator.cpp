#include "generator.h"

#include <ATen/CPUGeneratorImpl.h>

#include "backend.h"

namespace bridge {
namespace {

class DeviceGenerator final : public c10::GeneratorImpl {
 public:
  DeviceGenerator(c10::DeviceIndex device, at::Generator engine)
      : GeneratorImpl({kDeviceType, device}, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)),
        engine_(std::move(engine)) {}

  const at::Generator& engine() const { return engine_; }

  void set_current_seed(uint64_t seed) override { locked()->set_current_seed(seed); }
  uint64_t current_seed() const override { return locked()->current_seed(); }
  uint64_t seed() override { return locked()->seed(); }
  void set_state(const c10::TensorImpl& state) override { locked()->set_state(state); }
  c10::intrusive_ptr<c10::TensorImpl> get_state() const override { return locked()->get_state(); }

  // The state holds the position too, but pickling reads and restores an offset.
  uint64_t get_offset() const override { return 0; }
  void set_offset(uint64_t offset) override {
    TORCH_CHECK(offset == 0, "A ", backend().name, " generator has no offset. Use set_state.");
  }

 private:
  struct LockedEngine {
    c10::GeneratorImpl* engine;
    std::lock_guard<std::mutex> lock{engine->mutex_};
    c10::GeneratorImpl* operator->() const { return engine; }
  };
  LockedEngine locked() const { return {engine_.unsafeGetGeneratorImpl()}; }

  DeviceGenerator* clone_impl() const override {
    return new DeviceGenerator(device().index(), at::Generator(locked()->clone()));
  }

  at::Generator engine_;
};

}  // namespace

at::Generator new_generator(c10::DeviceIndex device) {
  return at::make_generator<DeviceGenerator>(resolve_device(device),
                                             at::detail::createCPUGenerator());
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

at::Generator host_engine(const std::optional<at::Generator>& generator, c10::DeviceIndex device) {
  const at::Generator& chosen =
      generator && generator->defined() ? *generator : default_generator(device);
  TORCH_CHECK(chosen.device().type() == kDeviceType, "Expected a '", backend().name,
              "' device type for generator but found '", chosen.device().type(), "'");
  return chosen.get<DeviceGenerator>()->engine();
}

std::array<uint64_t, 2> draw_seed(const at::Generator& engine) {
  auto* source = engine.get<at::CPUGeneratorImpl>();
  const std::lock_guard lock(source->mutex_);
  return {source->random64(), source->random64()};
}

}  // namespace bridge
