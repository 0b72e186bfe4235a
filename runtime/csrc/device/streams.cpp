#include "streams.h"

#include <array>
#include <atomic>

#include "fork_safe_mutex.h"
#include "pending.h"

namespace bridge {
namespace {

// As on CUDA, streams come from a fixed pool in turn, because c10::Stream has no owner to
// destroy it. Stream 0 is the default; the pools of normal and of high priority follow.
constexpr int kPoolSize = 32;
constexpr int kStreamsPerDevice = 1 + 2 * kPoolSize;
constexpr int kMostDevices = std::numeric_limits<c10::DeviceIndex>::max() + 1;

struct StreamSlot {
  std::atomic<bool> created = false;
  BgStream handle = nullptr;
};

struct DeviceStreams {
  std::array<StreamSlot, kStreamsPerDevice> slots;
  std::array<std::atomic<unsigned>, 2> turn{};
};

DeviceStreams& streams_of(c10::DeviceIndex device) {
  static auto* all = new DeviceStreams[backend().device_count];
  return all[resolve_device(device)];
}

thread_local std::array<uint8_t, kMostDevices> this_thread_streams{};

c10::Stream make_stream(c10::DeviceIndex device, c10::StreamId id) {
  return c10::Stream(c10::Stream::UNSAFE, {kDeviceType, resolve_device(device)}, id);
}

void check_stream(c10::Stream stream) {
  TORCH_CHECK(
      stream.device_type() == kDeviceType && stream.id() >= 0 && stream.id() < kStreamsPerDevice,
      "Expected a stream of ", backend().name, ", but got ", stream);
}

ForkSafeMutex& stream_mutex = *new ForkSafeMutex();

}  // namespace

c10::Stream default_stream(c10::DeviceIndex device) {
  return make_stream(device, 0);
}

c10::Stream pooled_stream(c10::DeviceIndex device, int priority) {
  const int pool = priority < 0;
  return make_stream(device, 1 + pool * kPoolSize + streams_of(device).turn[pool]++ % kPoolSize);
}

c10::Stream current_stream(c10::DeviceIndex device) {
  device = resolve_device(device);
  return make_stream(device, this_thread_streams[device]);
}

void set_current_stream(c10::Stream stream) {
  check_stream(stream);
  this_thread_streams[resolve_device(stream.device_index())] = static_cast<uint8_t>(stream.id());
}

BgStream stream_handle(c10::Stream stream) {
  check_stream(stream);
  StreamSlot& slot = streams_of(stream.device_index()).slots[stream.id()];
  if (!slot.created) {
    const int priority = stream.id() > kPoolSize ? -1 : 0;
    BgStream handle = nullptr;
    check_driver(driver().stream_create(stream.device_index(), priority, &handle), "stream_create");
    // If several threads race to create the stream, all use the first one's. The others stay idle.
    const std::lock_guard lock(stream_mutex);
    if (!slot.created) {
      slot.handle = handle;
      slot.created = true;
    }
  }
  return slot.handle;
}

void synchronize_stream(c10::Stream stream) {
  check_driver(driver().stream_synchronize(stream.device_index(), stream_handle(stream)),
               "stream_synchronize");
}

void synchronize_device(c10::DeviceIndex device) {
  for (int id = 0; id < kStreamsPerDevice; ++id) {
    if (streams_of(device).slots[id].created) synchronize_stream(make_stream(device, id));
  }
  drop_finished_storages();
}

Event::Event(c10::Stream stream) : device_(stream.device_index()) {
  check_driver(driver().event_record(device_, stream_handle(stream), &handle_), "event_record");
}

Event::~Event() {
  driver().event_release(device_, handle_);
}

bool Event::happened() const {
  return is_ready(driver().event_query(device_, handle_), "event_query");
}

void Event::synchronize() const {
  check_driver(driver().event_synchronize(device_, handle_), "event_synchronize");
}

void Event::block(c10::Stream stream) const {
  // The host waits instead of the stream, so that a driver is never given another device's event.
  if (stream.device_index() != device_) return synchronize();
  check_driver(driver().stream_wait_event(device_, stream_handle(stream), handle_),
               "stream_wait_event");
}

double Event::milliseconds_since(const Event& start) const {
  TORCH_CHECK(start.device_ == device_, "Both events must be of one device to be timed.");
  start.synchronize();
  synchronize();
  double milliseconds = 0;
  check_driver(driver().event_elapsed(device_, start.handle_, handle_, &milliseconds),
               "event_elapsed");
  return milliseconds;
}

}  // namespace bridge
