#include "pending.h"

#include <deque>
#include <unordered_map>

#include "fork_safe_mutex.h"
#include "pinned.h"
#include "storage.h"
#include "streams.h"

namespace bridge {
namespace {

struct PendingCopy {
  c10::Storage storage;
  std::shared_ptr<void> pinned;
  c10::Stream stream;
  HostUse use;
  std::unique_ptr<Event> done{};
};
// Shared, so that its event can be queried and destroyed without holding `pending_mutex`.
// See Note [No lock around the driver].
using SharedCopy = std::shared_ptr<PendingCopy>;

ForkSafeMutex& pending_mutex = *new ForkSafeMutex();
// A queue for each stream, so that a stalled stream does not keep the others' storages alive.
auto& pending_copies = *new std::unordered_map<c10::Stream, std::deque<SharedCopy>>();
// Copies whose end is unknown because the driver failed. Their memory is never freed.
auto& lost_copies = *new std::vector<SharedCopy>();

// Removes a copy from the front of its queue, unless another thread has. Returns the new front.
SharedCopy drop(const SharedCopy& copy) {
  const std::lock_guard lock(pending_mutex);
  auto& queue = pending_copies[copy->stream];
  if (!queue.empty() && queue.front() == copy) queue.pop_front();
  return queue.empty() ? nullptr : queue.front();
}

void give_up_on(const SharedCopy& copy) {
  drop(copy);
  const std::lock_guard lock(pending_mutex);
  lost_copies.push_back(copy);
}

void add_pending(c10::Storage storage, c10::Stream stream, const HostUse& use) {
  std::shared_ptr<void> pinned = hold_pinned(storage.data());
  const auto copy = std::make_shared<PendingCopy>(
      PendingCopy{std::move(storage), std::move(pinned), stream, use});
  try {
    copy->done = std::make_unique<Event>(stream);
  } catch (const c10::Error&) {
    give_up_on(copy);
    throw;
  }
  const std::lock_guard lock(pending_mutex);
  pending_copies[stream].push_back(copy);
}

// For each stream except `skipped`, the last queued copy that must finish before `use`.
std::vector<SharedCopy> copies_before(const HostUse& use, std::optional<c10::Stream> skipped) {
  std::vector<SharedCopy> found;
  if (!backend().asynchronous || !is_pinned(use.begin)) return found;
  const auto conflicts = [&](const SharedCopy& copy) { return copy->use.conflicts_with(use); };
  const std::lock_guard lock(pending_mutex);
  for (const auto& [stream, queue] : pending_copies) {
    if (stream == skipped) continue;
    const auto last = std::find_if(queue.rbegin(), queue.rend(), conflicts);
    if (last != queue.rend()) found.push_back(*last);
  }
  return found;
}

}  // namespace

HostUse::HostUse(const void* start, size_t nbytes, Access access)
    : begin(static_cast<const char*>(start)), end(begin + nbytes), access(access) {}

HostUse::HostUse(const at::Tensor& host, Access access) {
  if (!host.has_storage() || !host.storage().data()) return;
  *this = HostUse(host.const_data_ptr(), span_bytes(host), access);
}

bool HostUse::conflicts_with(const HostUse& other) const {
  return (access == Access::Write || other.access == Access::Write) &&
         std::max(begin, other.begin) < std::min(end, other.end);
}

void keep_until_done(c10::Storage storage, c10::Stream stream, const HostUse& use) {
  if (!backend().asynchronous) return;
  add_pending(std::move(storage), stream, use);
  drop_finished_storages();
}

void drop_finished_storages() {
  std::vector<SharedCopy> oldest;
  {
    const std::lock_guard lock(pending_mutex);
    for (const auto& [stream, queue] : pending_copies) {
      if (!queue.empty()) oldest.push_back(queue.front());
    }
  }
  for (SharedCopy& copy : oldest) {
    try {
      while (copy && copy->done->happened()) copy = drop(copy);
    } catch (const c10::Error&) {
      give_up_on(copy);
      throw;
    }
  }
}

void copy_and_wait(const c10::Storage& storage, c10::Stream stream,
                   c10::function_ref<void()> queue) {
  try {
    queue();
    synchronize_stream(stream);
  } catch (const std::exception&) {
    try {
      if (backend().asynchronous) add_pending(storage, stream, {});
    } catch (const c10::Error&) {
      // add_pending has kept the storage even so, and the first failure is the one to report.
    }
    throw;
  }
}

void wait_for_copies(const HostUse& use) {
  for (const SharedCopy& copy : copies_before(use, std::nullopt)) copy->done->synchronize();
}

void follow_copies(const HostUse& use, c10::Stream stream) {
  for (const SharedCopy& copy : copies_before(use, stream)) copy->done->block(stream);
}

}  // namespace bridge
