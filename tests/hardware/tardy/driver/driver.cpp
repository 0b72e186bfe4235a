#include <cstdlib>
#include <cstring>
#include <utility>

#include "hooks.h"
#include "queues.h"

namespace {

constexpr size_t kCapacity = CAPACITY_MIB << 20;
size_t used[2];
bool fails_next_copy = false;

struct Mark {
  Queue* queue;
  size_t position;
};

BgStatus allocate(int32_t device, size_t nbytes, BgMemory* memory) {
  const std::lock_guard lock(device_mutex);
  if (nbytes > kCapacity - used[device]) return BG_OUT_OF_MEMORY;
  used[device] += nbytes;
  *memory = new Memory{device, std::vector<char>(nbytes, 0x7F)};
  return BG_OK;
}

BgStatus release(int32_t device, BgMemory memory) {
  const std::lock_guard lock(device_mutex);
  used[device] -= static_cast<Memory*>(memory)->bytes.size();
  delete static_cast<Memory*>(memory);
  return BG_OK;
}

BgStatus copy(int32_t device, const BgCopy* request, BgStream stream) {
  const size_t nbytes = request->nbytes;
  const auto resolve = [&](void* side, size_t offset, bool is_host) -> char* {
    if (is_host) return static_cast<char*>(side) + offset;
    auto& memory = *static_cast<Memory*>(side);
    const bool is_valid = memory.device == device && offset + nbytes <= memory.bytes.size();
    return is_valid ? memory.bytes.data() + offset : nullptr;
  };
  char* to = resolve(request->destination, request->destination_offset,
                     request->kind == BG_DEVICE_TO_HOST);
  char* from = resolve(request->source, request->source_offset, request->kind == BG_HOST_TO_DEVICE);
  const bool is_valid = nbytes && to && from && (to >= from + nbytes || from >= to + nbytes);
  if (!is_valid || std::exchange(fails_next_copy, false)) {
    error_text = is_valid ? "the cable is loose" : "the bridge broke a promise of driver.h";
    return BG_FAILED;
  }
  return defer(stream, [=] { std::memcpy(to, from, nbytes); });
}

Mark end_of(BgStream stream) {
  const std::lock_guard lock(device_mutex);
  return {static_cast<Queue*>(stream), static_cast<Queue*>(stream)->end()};
}

BgStatus query(Mark mark) {
  const std::lock_guard lock(device_mutex);
  return mark.queue->done >= mark.position ? BG_OK : BG_NOT_READY;
}

BgStatus wait_for(Mark mark) {
  mark.queue->run_until(mark.position);
  return BG_OK;
}

Mark& as_mark(BgEvent event) {
  return *static_cast<Mark*>(event);
}

}  // namespace

extern "C" BG_EXPORT void fail_next_copy() {
  fails_next_copy = true;
}

extern "C" BG_EXPORT void set_hook(Hook hook) {
  current_hook = hook;
}

extern "C" BG_EXPORT void take_turns(bool wanted) {
  hooks_take_turns = wanted;
}

extern "C" BG_EXPORT size_t bytes_used(int32_t device) {
  const std::lock_guard lock(device_mutex);
  return used[device];
}

const BgDriver* bg_driver() {
  static BgDriver driver{};
  driver.size = sizeof(BgDriver);
  driver.version = BG_DRIVER_VERSION;
  driver.allocate = allocate;
  driver.free = release;
  driver.copy = copy;
  driver.last_error = [] { return error_text; };
  driver.stream_create = [](int32_t, int32_t, BgStream* stream) {
    *stream = new Queue();
    return BG_OK;
  };
  driver.stream_query = [](int32_t, BgStream stream) { return query(end_of(stream)); };
  driver.stream_synchronize = [](int32_t, BgStream stream) { return wait_for(end_of(stream)); };
  driver.stream_wait_event = [](int32_t, BgStream stream, BgEvent event) {
    return defer(stream, [mark = as_mark(event)] { wait_for(mark); });
  };
  driver.event_record = [](int32_t, BgStream stream, BgEvent* event) {
    *event = new Mark(end_of(stream));
    return BG_OK;
  };
  driver.event_query = [](int32_t, BgEvent event) { return query(as_mark(event)); };
  driver.event_synchronize = [](int32_t, BgEvent event) { return wait_for(as_mark(event)); };
  driver.event_elapsed = [](int32_t, BgEvent start, BgEvent end, double* milliseconds) {
    *milliseconds = static_cast<double>(as_mark(end).position - as_mark(start).position);
    return BG_OK;
  };
  driver.event_release = [](int32_t, BgEvent event) {
    delete &as_mark(event);
    return BG_OK;
  };
  if (std::getenv("TARDY_SHARES_MEMORY")) {
    driver.host_address = [](int32_t, BgMemory memory) -> void* {
      return static_cast<Memory*>(memory)->bytes.data();
    };
  }
  if (std::getenv("TARDY_CALLS_PYTHON")) {
    driver.total_memory = [](int32_t, size_t* nbytes) {
      *nbytes = kCapacity;
      return BG_OK;
    };
    hook_functions(driver);
  }
  return &driver;
}
