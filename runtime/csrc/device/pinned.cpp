#include "pinned.h"

#include <ATen/core/CachingHostAllocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include <map>

#include "backend.h"
#include "fork_safe_mutex.h"
#include "surfaces.h"

namespace bridge {
namespace {

ForkSafeMutex& pinned_mutex = *new ForkSafeMutex();
std::map<const char*, size_t>& pinned_sizes = *new std::map<const char*, size_t>();

// It caches nothing. Copies hold their host storage themselves, so it tracks no events either.
class PinnedAllocator final : public at::HostAllocator {
 public:
  c10::DataPtr allocate(size_t nbytes) override {
    // An empty tensor still needs an address of its own to be known as pinned.
    nbytes = std::max<size_t>(nbytes, 1);
    void* data = c10::alloc_cpu(nbytes);
    const std::lock_guard lock(pinned_mutex);
    pinned_sizes[static_cast<const char*>(data)] = nbytes;
    return {data, data, &release, c10::kCPU};
  }
  void copy_data(void* destination, const void* source, size_t nbytes) const override {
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
    pinned_sizes.erase(static_cast<const char*>(data));
    c10::free_cpu(data);
  }
};

PinnedAllocator& the_pinned_allocator = *new PinnedAllocator();

}  // namespace

c10::Allocator& pinned_allocator() {
  return the_pinned_allocator;
}

bool is_pinned(const void* pointer) {
  const auto* address = static_cast<const char*>(pointer);
  const std::lock_guard lock(pinned_mutex);
  const auto after = pinned_sizes.upper_bound(address);
  if (after == pinned_sizes.begin()) return false;
  const auto& [start, size] = *std::prev(after);
  return address < start + size;
}

void register_pinned_allocator() {
  at::setHostAllocator(kDeviceType, &the_pinned_allocator);
}

}  // namespace bridge
