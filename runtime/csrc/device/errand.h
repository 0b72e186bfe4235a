// Work in the driver whose end another thread may have to wait for.
#pragma once

#include <future>

namespace bridge {

// Takes the place of a mutex around driver calls. See Note [No lock around the driver]. An errand
// lasts as long as the object, and starting one never waits.
class Errand {
 public:
  explicit Errand(const void* subject);
  Errand(const Errand&) = delete;
  ~Errand();

  // Waits, without the GIL, for the errands on the same subject that began before this one.
  // Those may in turn be waiting for a driver call that has led back into the bridge. So an errand
  // inside another never waits, and returns false if it would have had to.
  bool wait_for_earlier() const;

 private:
  const void* subject_;
  std::promise<void> end_;
  std::shared_future<void> ended_ = end_.get_future();
};

}  // namespace bridge
