#include "errand.h"

#include <pthread.h>

#include <vector>

#include "fork_safe_mutex.h"
#include "gil.h"

namespace bridge {
namespace {

ForkSafeMutex& errand_mutex = *new ForkSafeMutex();
auto& running_errands = *new std::vector<Errand*>();  // the oldest first
thread_local int this_thread_errands = 0;

// A forked child has none of the threads that would end its parent's errands.
[[maybe_unused]] const int errands_end_at_fork =
    pthread_atfork(nullptr, nullptr, [] { running_errands.clear(); });

}  // namespace

Errand::Errand(const void* subject) : subject_(subject) {
  const std::lock_guard lock(errand_mutex);
  running_errands.push_back(this);
  ++this_thread_errands;
}

Errand::~Errand() {
  --this_thread_errands;
  const std::lock_guard lock(errand_mutex);
  std::erase(running_errands, this);
  end_.set_value();
}

bool Errand::wait_for_earlier() const {
  std::vector<std::shared_future<void>> earlier;
  {
    const std::lock_guard lock(errand_mutex);
    for (const Errand* other : running_errands) {
      if (other == this) break;
      if (other->subject_ == subject_) earlier.push_back(other->ended_);
    }
  }
  if (earlier.empty()) return true;
  if (this_thread_errands > 1) return false;
  return without_gil([&] {
    for (const auto& ended : earlier) ended.wait();
    return true;
  });
}

}  // namespace bridge
