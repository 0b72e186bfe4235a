#pragma once

#include <pthread.h>

#include <mutex>
#include <thread>
#include <vector>

namespace bridge {

// Note [No lock around the driver]
// A driver entry may take the GIL, and Python code that it runs may free a tensor or call the
// bridge. PyTorch calls the bridge both with the GIL and without. So a thread that holds one of
// these mutexes must not call the driver, take the GIL, warn, or destroy an Event or a Storage.
// It decides what to do under the lock, does it outside, and locks again to record the outcome.

// A mutex that a forked child never inherits from a thread that held it. Make one with `new`
// while the library loads.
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
