// Lets a thread wait for driver calls that other threads have in progress.
#pragma once

#include <future>

namespace bridge {

// Marks, for the object's lifetime, work in the driver on some `subject`, such as a pool or an
// allocation. It replaces a mutex around driver calls (see Note [No lock around the driver]), and
// constructing one never waits.
class Errand {
 public:
  explicit Errand(const void* subject);
  Errand(const Errand&) = delete;
  ~Errand();

  // Waits, without the GIL, for the errands on the same subject that began before this one. If this
  // thread is already inside another errand, as when a driver calls back into the bridge, waiting
  // could deadlock. It then returns false instead of waiting.
  bool wait_for_earlier() const;

 private:
  const void* subject_;
  std::promise<void> end_;
  std::shared_future<void> ended_ = end_.get_future();
};

}  // namespace bridge
