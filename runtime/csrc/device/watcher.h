// How the race finder follows streams and memory. See checking/races/__init__.py.
//
// Note [The watcher sees the program]
// The watcher is told what the program asks for, and not how the backend does it. A NumPy kernel
// waits for its stream and a launcher calls other operators, but a GPU does neither. Reporting such
// a wait would hide the program's race on one driver and not on another.
#pragma once

#include <ATen/core/Tensor.h>

#include <atomic>

#include "pending.h"

namespace bridge {

class Watcher {
 public:
  // The functions from here to `use_storage` take the GIL, and may throw.
  virtual void record_event(const void* event, c10::Stream stream) = 0;
  virtual void wait_event(const void* event, c10::Stream stream) = 0;
  // The host has learnt that the work is done: by waiting if `has_waited`, or else by a query.
  virtual void finish_event(const void* event, bool has_waited) = 0;
  virtual void finish_stream(c10::Stream stream, bool has_waited) = 0;
  virtual void finish_device(c10::DeviceIndex device) = 0;
  // An undefined `destination` means that the source is read into a number, as by `item()`.
  virtual void copy(const at::Tensor& destination, const at::Tensor& source, bool non_blocking) = 0;
  // An access to the first `nbytes` of a storage from outside any operator, as by `resize_` or
  // pickle. Device memory is accessed on the current stream, and pinned memory by the host.
  virtual void use_storage(const char* what, const c10::Storage& storage, size_t nbytes,
                           Access access) = 0;

  // The remaining functions neither take the GIL nor throw, so a destructor can call them.
  virtual void allocate(const c10::StorageImpl& storage) = 0;
  virtual void free(const c10::StorageImpl& storage) = 0;
  // `identity` is a destroyed event's address, or a freed pinned block's serial number, negated.
  virtual void forget(intptr_t identity) = 0;

 protected:
  ~Watcher() = default;
};

inline std::atomic<Watcher*> the_watcher = nullptr;
inline thread_local bool is_unwatched = false;

// Hides this thread's work from the watcher for the object's lifetime.
// See Note [The watcher sees the program].
class Unwatched {
 public:
  Unwatched() : watcher(the_watcher.load(std::memory_order_relaxed)) {
    if (watcher && std::exchange(is_unwatched, true)) watcher = nullptr;
  }
  Unwatched(const Unwatched&) = delete;
  ~Unwatched() {
    if (watcher) is_unwatched = false;
  }

  // The watcher to which to report the hidden work as a whole. Null if the race finder is off, or
  // if this scope is nested in another.
  Watcher* watcher;
};

}  // namespace bridge
