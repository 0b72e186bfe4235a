// A device that does no work until somebody waits for it. So a missing wait, or memory that is
// reused too early, gives a wrong value on every run and not only on an unlucky one.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "driver.h"

inline std::recursive_mutex& device_mutex = *new std::recursive_mutex();
inline thread_local const char* error_text = "";

struct Memory {
  int32_t device;
  std::vector<char> bytes;
};

struct Queue {
  void run_until(size_t position) {
    const std::lock_guard lock(device_mutex);
    for (; done < position; ++done) {
      work.front()();
      work.pop_front();
    }
  }
  size_t end() const { return done + work.size(); }

  std::deque<std::function<void()>> work;
  size_t done = 0;
};

inline BgStatus defer(BgStream stream, std::function<void()> work) {
  const std::lock_guard lock(device_mutex);
  static_cast<Queue*>(stream)->work.push_back(std::move(work));
  return BG_OK;
}

template <class T>
T* elements(const BgTensor* tensor) {
  if (!tensor->memory) return nullptr;
  return reinterpret_cast<T*>(static_cast<Memory*>(tensor->memory)->bytes.data() + tensor->offset);
}
