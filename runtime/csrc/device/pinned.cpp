#include "pinned.h"

#include <ATen/core/CachingHostAllocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include <map>

#include "backend.h"
#include "fork_safe_mutex.h"
#include "pending.h"
#include "surfaces.h"
#include "watcher.h"

namespace bridge {
namespace {

struct PinnedBlock {
  std::shared_ptr<void> memory;
  size_t size;
  int64_t serial;
};

ForkSafeMutex& pinned_mutex = *new ForkSafeMutex();
auto& pinned_blocks = *new std::map<const char*, PinnedBlock>();
int64_t last_serial = 0;

// Call it with `pinned_mutex` held.
const PinnedBlock* find_pinned(const void* pointer) {
  const auto* address = static_cast<const char*>(pointer);
  const auto after = pinned_blocks.upper_bound(address);
  if (after == pinned_blocks.begin()) return nullptr;
  const auto& [start, block] = *std::prev(after);
  return address < start + block.size ? &block : nullptr;
}

// Unlike CUDA's, this allocator has no cache and tracks no events: a queued copy keeps its own
// memory alive (see pending.h).
class PinnedAllocator final : public at::HostAllocator {
 public:
  c10::DataPtr allocate(size_t nbytes) override {
    // An empty tensor still needs an address of its own to be known as pinned.
    nbytes = std::max<size_t>(nbytes, 1);
    void* data = c10::alloc_cpu(nbytes);
    const std::lock_guard lock(pinned_mutex);
    pinned_blocks[static_cast<const char*>(data)] = {{data, &c10::free_cpu}, nbytes, ++last_serial};
    return {data, data, &release, c10::kCPU};
  }
  void copy_data(void* destination, const void* source, size_t nbytes) const override {
    wait_for_copies({source, nbytes, Access::Read});
    default_copy_data(destination, source, nbytes);
  }
  bool record_event(void*, void*, c10::Stream) override { return false; }
  void empty_cache() override {}
  at::HostStats get_stats() override { return {}; }
  void reset_accumulated_stats() override {}
  void reset_peak_stats() override {}

 private:
  static void release(void* data) {
    if (Watcher* watcher = the_watcher) watcher->forget(-pinned_serial(data));
    const std::lock_guard lock(pinned_mutex);
    pinned_blocks.erase(static_cast<const char*>(data));
  }
};

PinnedAllocator& the_pinned_allocator = *new PinnedAllocator();

}  // namespace

c10::Allocator& pinned_allocator() {
  return the_pinned_allocator;
}

bool is_pinned(const void* pointer) {
  return hold_pinned(pointer) != nullptr;
}

std::shared_ptr<void> hold_pinned(const void* pointer) {
  const std::lock_guard lock(pinned_mutex);
  const PinnedBlock* block = find_pinned(pointer);
  return block ? block->memory : nullptr;
}

int64_t pinned_serial(const void* pointer) {
  const std::lock_guard lock(pinned_mutex);
  const PinnedBlock* block = find_pinned(pointer);
  return block ? block->serial : 0;
}

void register_pinned_allocator() {
  at::setHostAllocator(kDeviceType, &the_pinned_allocator);
}

}  // namespace bridge
