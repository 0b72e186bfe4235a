// What the race finder is told of streams and memory. See checking/races/__init__.py.
//
// Note [The watcher sees the program]
// The watcher is told what the program asks for, and not how the backend does it. A NumPy kernel
// waits for its stream and a launcher calls other operators, but a GPU does neither, and counting
// such a wait would hide the program's race on one driver and not on another.
#pragma once

#include <ATen/core/Tensor.h>

#include <atomic>

#include "pending.h"

namespace bridge {

class Watcher {
 public:
  // These take the GIL, and may throw.
  virtual void record_event(const void* event, c10::Stream stream) = 0;
  virtual void wait_event(const void* event, c10::Stream stream) = 0;
  // The host has learnt that the work is done: by waiting, or else by asking.
  virtual void finish_event(const void* event, bool has_waited) = 0;
  virtual void finish_stream(c10::Stream stream, bool has_waited) = 0;
  virtual void finish_device(c10::DeviceIndex device) = 0;
  // An undefined destination is a number on the host.
  virtual void copy(const at::Tensor& destination, const at::Tensor& source, bool non_blocking) = 0;
  // Of its first bytes, by what is no operator: on the current stream, or for pinned memory by the
  // host.
  virtual void use_storage(const char* what, const c10::Storage& storage, size_t nbytes,
                           Access access) = 0;

  // These do neither, so a destructor can call them.
  virtual void allocate(const c10::StorageImpl& storage) = 0;
  virtual void free(const c10::StorageImpl& storage) = 0;
  // An event, or the serial number of a pinned block, negated.
  virtual void forget(intptr_t identity) = 0;

 protected:
  ~Watcher() = default;
};

inline std::atomic<Watcher*> the_watcher = nullptr;
inline thread_local bool is_unwatched = false;

// For as long as it lives, this thread's work is the backend's own.
class Unwatched {
 public:
  Unwatched() : watcher(the_watcher.load(std::memory_order_relaxed)) {
    if (watcher && std::exchange(is_unwatched, true)) watcher = nullptr;
  }
  Unwatched(const Unwatched&) = delete;
  ~Unwatched() {
    if (watcher) is_unwatched = false;
  }

  // The one to tell of that work. Null if there is none, or the work is part of other work.
  Watcher* watcher;
};

}  // namespace bridge
