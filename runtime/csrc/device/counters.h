// How often each operator took one of the slow ways.
#pragma once

#include <map>
#include <string>

#include "fork_safe_mutex.h"

namespace bridge {

class Counter {
 public:
  // Returns the new count.
  int64_t add(const std::string& name) {
    const std::lock_guard lock(mutex_);
    return ++counts_[name];
  }
  std::map<std::string, int64_t> snapshot() {
    const std::lock_guard lock(mutex_);
    return counts_;
  }

 private:
  ForkSafeMutex mutex_;
  std::map<std::string, int64_t> counts_;
};

inline Counter& fallback_calls = *new Counter();
inline Counter& decomposed_calls = *new Counter();
inline Counter& staged_calls = *new Counter();
inline Counter& device_kernel_calls = *new Counter();

}  // namespace bridge
