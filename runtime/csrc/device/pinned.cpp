#include "pinned.h"

#include <ATen/core/CachingHostAllocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include <map>

#include "backend.h"
#include "fork_safe_mutex.h"
#include "pending.h"
#include "surfaces.h"

namespace bridge {
namespace {

struct PinnedBlock {
  std::shared_ptr<void> memory;
  size_t size;
};

ForkSafeMutex& pinned_mutex = *new ForkSafeMutex();
auto& pinned_blocks = *new std::map<const char*, PinnedBlock>();

// It caches nothing. Copies hold their memory themselves, so it tracks no events either.
class PinnedAllocator final : public at::HostAllocator {
 public:
  c10::DataPtr allocate(size_t nbytes) override {
    // An empty tensor still needs an address of its own to be known as pinned.
    nbytes = std::max<size_t>(nbytes, 1);
    void* data = c10::alloc_cpu(nbytes);
    const std::lock_guard lock(pinned_mutex);
    pinned_blocks[static_cast<const char*>(data)] = {{data, &c10::free_cpu}, nbytes};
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
  const auto* address = static_cast<const char*>(pointer);
  const std::lock_guard lock(pinned_mutex);
  const auto after = pinned_blocks.upper_bound(address);
  if (after == pinned_blocks.begin()) return nullptr;
  const auto& [start, block] = *std::prev(after);
  return address < start + block.size ? block.memory : nullptr;
}

void register_pinned_allocator() {
  at::setHostAllocator(kDeviceType, &the_pinned_allocator);
}

}  // namespace bridge
