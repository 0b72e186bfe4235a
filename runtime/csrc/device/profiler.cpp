// Device time for torch.autograd.profiler: an event before and after each operator.
#include <c10/util/ApproximateClock.h>
#include <torch/csrc/profiler/stubs/base.h>

#include "streams.h"
#include "surfaces.h"
#include "timeline.h"

namespace bridge {
namespace {

using torch::profiler::impl::ProfilerVoidEventStub;

class Profiler final : public torch::profiler::impl::ProfilerStubs {
 public:
  bool enabled() const override { return true; }

  void record(c10::DeviceIndex* device, ProfilerVoidEventStub* event,
              int64_t* host_nanoseconds) const override {
    if (device) *device = current_device();
    if (host_nanoseconds) *host_nanoseconds = c10::getTime();
    if (backend().device_count > 0) *event = std::make_shared<Event>(current_stream(-1));
  }
  float elapsed(const ProfilerVoidEventStub* start,
                const ProfilerVoidEventStub* end) const override {
    const auto& first = *static_cast<const Event*>(start->get());
    return static_cast<float>(1e3 *
                              static_cast<const Event*>(end->get())->milliseconds_since(first));
  }
  void onEachDevice(std::function<void(int)> action) const override {
    for (c10::DeviceIndex device = 0; device < backend().device_count; ++device) {
      const DeviceScope scope(device);
      action(device);
    }
  }
  void synchronize() const override {
    if (backend().device_count > 0) synchronize_device(current_device());
  }

  // These three functions annotate an external profiler, as NVTX does. driver.h has no equivalent.
  void mark(const char*) const override {}
  void rangePush(const char*) const override {}
  void rangePop() const override {}
};

}  // namespace

void register_profiler() {
  torch::profiler::impl::registerPrivateUse1Methods(new Profiler());
  register_timeline();
}

}  // namespace bridge
