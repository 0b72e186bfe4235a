#pragma once

#include <pthread.h>

#include <mutex>
#include <thread>
#include <vector>

namespace bridge {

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
