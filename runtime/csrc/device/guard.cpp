// PyTorch's view of devices, streams and events: torch.Stream, torch.Event and autograd use it.
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "allocator.h"
#include "faults.h"
#include "pending.h"
#include "streams.h"
#include "surfaces.h"
#include "watcher.h"

namespace bridge {
namespace {

class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return kDeviceType; }
  c10::DeviceIndex deviceCount() const noexcept override { return backend().device_count; }
  c10::Device getDevice() const override { return {kDeviceType, current_device()}; }
  void setDevice(c10::Device device) const override {
    set_current_device(resolve_device(device.index()));
  }
  void uncheckedSetDevice(c10::Device device) const noexcept override {
    if (device.has_index()) set_current_device(device.index());
  }
  c10::Device exchangeDevice(c10::Device device) const override {
    const c10::Device previous = getDevice();
    setDevice(device);
    return previous;
  }
  void synchronizeDevice(c10::DeviceIndex device) const override {
    const Unwatched scope;
    synchronize_device(device);
    if (scope.watcher) scope.watcher->finish_device(resolve_device(device));
    raise_faults(resolve_device(device));
  }
  c10::DeviceCapability getDeviceCapability(c10::Device) const override {
    c10::DeviceCapability capability;
    capability.capability_data.capability_bits = 0;
    for (const c10::ScalarType dtype : backend().dtypes) {
      capability.capability_data.capability_bits |= 1ULL << static_cast<int>(dtype);
    }
    return capability;
  }

  c10::Stream getStream(c10::Device device) const override {
    return current_stream(device.index());
  }
  c10::Stream getDefaultStream(c10::Device device) const override {
    return default_stream(device.index());
  }
  c10::Stream getNewStream(c10::Device device, int priority) const override {
    return pooled_stream(device.index(), priority);
  }
  c10::Stream getStreamFromGlobalPool(c10::Device device, bool high_priority) const override {
    return pooled_stream(device.index(), high_priority ? -1 : 0);
  }
  c10::Stream exchangeStream(c10::Stream stream) const override {
    const c10::Stream previous = current_stream(stream.device_index());
    set_current_stream(stream);
    return previous;
  }
  void* getStreamNativeHandle(c10::Stream stream) const override { return stream_handle(stream); }
  bool queryStream(const c10::Stream& stream) const override {
    const Unwatched scope;
    const bool is_done = is_ready(
        driver().stream_query(stream.device_index(), stream_handle(stream)), "stream_query");
    if (is_done && scope.watcher) scope.watcher->finish_stream(stream, /*has_waited=*/false);
    return is_done;
  }
  void synchronizeStream(const c10::Stream& stream) const override {
    const Unwatched scope;
    synchronize_stream(stream);
    if (scope.watcher) scope.watcher->finish_stream(stream, /*has_waited=*/true);
    drop_finished_storages();
    raise_faults(stream.device_index());
  }
  void recordDataPtrOnStream(const c10::DataPtr& data, const c10::Stream& stream) const override {
    device_allocator().recordStream(data, stream);
  }

  // An event that was never recorded is null, and counts as having happened.
  void record(void** event, const c10::Stream& stream, c10::DeviceIndex device,
              c10::EventFlag) const override {
    TORCH_CHECK(device == -1 || device == stream.device_index(), "An event of device ",
                static_cast<int>(device), " cannot be recorded on ", stream);
    const Unwatched scope;
    destroyEvent(std::exchange(*event, new Event(stream)), device);
    if (scope.watcher) scope.watcher->record_event(*event, stream);
  }
  void destroyEvent(void* event, c10::DeviceIndex) const noexcept override {
    if (Watcher* watcher = the_watcher) watcher->forget(reinterpret_cast<intptr_t>(event));
    delete as_event(event);
  }
  void block(void* event, const c10::Stream& stream) const override {
    if (!event) return;
    const Unwatched scope;
    as_event(event)->block(stream);
    if (scope.watcher) scope.watcher->wait_event(event, stream);
  }
  bool queryEvent(void* event) const override {
    if (!event) return true;
    const Unwatched scope;
    const bool is_done = as_event(event)->happened();
    if (is_done && scope.watcher) scope.watcher->finish_event(event, /*has_waited=*/false);
    return is_done;
  }
  void synchronizeEvent(void* event) const override {
    if (!event) return;
    const Unwatched scope;
    as_event(event)->synchronize();
    if (scope.watcher) scope.watcher->finish_event(event, /*has_waited=*/true);
    raise_faults(as_event(event)->device());
  }
  double elapsedTime(void* start, void* end, c10::DeviceIndex) const override {
    TORCH_CHECK(start && end, "Both events must be recorded before calculating elapsed time.");
    return as_event(end)->milliseconds_since(*as_event(start));
  }

 private:
  static Event* as_event(void* event) { return static_cast<Event*>(event); }
};

}  // namespace

void register_guard() {
  c10::impl::registerDeviceGuard(kDeviceType, new Guard());
}

}  // namespace bridge
