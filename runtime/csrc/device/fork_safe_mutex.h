#pragma once

#include <pthread.h>

#include <mutex>
#include <thread>
#include <vector>

namespace bridge {

// Note [No lock around the driver]
// A driver function may take the GIL, and Python code that it runs may free a tensor or call the
// bridge. PyTorch calls the bridge both with and without the GIL. So a thread that holds a
// ForkSafeMutex must not call the driver, take the GIL, warn, or destroy an Event or a Storage.
// Decide what to do under the lock, do it unlocked, and lock again to record the outcome.

// A mutex that is always unlocked in a forked child. Create it with `new` during static
// initialisation, and never destroy it.
class ForkSafeMutex : public std::mutex {
 public:
  ForkSafeMutex() {
    if (all().empty()) pthread_atfork(lock_all, unlock_all, unlock_all);
    all().push_back(this);
  }

 private:
  static std::vector<ForkSafeMutex*>& all() {
    static auto* mutexes = new std::vector<ForkSafeMutex*>();
    return *mutexes;
  }
  static void lock_all() {
    // These locks nest in no fixed order, so hold none while waiting for another.
    for (size_t held = 0; held < all().size();) {
      if (all()[held]->try_lock()) {
        ++held;
        continue;
      }
      while (held > 0) all()[--held]->unlock();
      std::this_thread::yield();
    }
  }
  static void unlock_all() {
    for (ForkSafeMutex* mutex : all()) mutex->unlock();
  }
};

}  // namespace bridge
