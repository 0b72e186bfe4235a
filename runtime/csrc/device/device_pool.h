// The cached blocks and the statistics of one device. The allocator holds its lock while it uses a
// pool, so nothing here calls the driver. See Note [No lock around the driver].
#pragma once

#include <c10/core/CachingDeviceAllocator.h>

#include <list>
#include <map>

#include "backend.h"
#include "streams.h"

namespace bridge {

constexpr size_t kGranule = 512;
// Blocks are never split, since a driver's handle is opaque and cannot be offset. Two limits bound
// the waste instead: a block serves only requests of at least 4/5 of its size, and the cache is
// trimmed when reserved memory exceeds 1.5 times the peak in use, plus kTrimSlack.
constexpr size_t kOversizeDivisor = 4;
constexpr size_t kTrimSlack = 16 << 20;

struct Block {
  c10::Stream stream;
  size_t size;
  BgMemory memory = nullptr;
  char* address = nullptr;
  size_t requested = 0;
  // Counts the storage that owns the block, and each live result of `hold_block`.
  int holders = 0;
  std::vector<c10::Stream> other_streams{};
};

// A block whose storage has been freed, but which work on other streams may still use.
struct WaitingBlock {
  Block* block;
  std::list<Event> last_uses{};
};
// Shared pointers, so that the events can be queried and released without the allocator's lock.
using WaitingBlocks = std::vector<std::shared_ptr<const WaitingBlock>>;

inline size_t round_up(size_t nbytes) {
  return backend().exact_memory ? nbytes : (nbytes + kGranule - 1) / kGranule * kGranule;
}

class DevicePool {
 public:
  c10::CachingDeviceAllocator::DeviceStats stats;
  WaitingBlocks waiting;
  // Bytes of allocations that are still in progress in the driver. They count against the capacity.
  size_t promised = 0;
  // Unlike stats.num_device_free, this is never reset.
  uint64_t blocks_freed = 0;

  Block* take(c10::Stream stream, size_t size) {
    if (backend().exact_memory) return nullptr;
    const auto last = free_.upper_bound({stream.id(), size + size / kOversizeDivisor});
    for (auto bin = free_.lower_bound({stream.id(), size}); bin != last; ++bin) {
      if (bin->second.empty()) continue;
      Block* block = bin->second.back();
      bin->second.pop_back();
      return block;
    }
    return nullptr;
  }

  void cache(Block* block) { free_[{block->stream.id(), block->size}].push_back(block); }

  void make_free(Block* block) {
    stats.active[0].decrease(1);
    stats.active_bytes[0].decrease(round_up(block->requested));
    cache(block);
  }

  // Removes the largest free block of the last stream that has any.
  Block* evict() {
    while (!free_.empty()) {
      const auto bin = std::prev(free_.end());
      if (!bin->second.empty()) {
        Block* block = bin->second.back();
        bin->second.pop_back();
        return block;
      }
      free_.erase(bin);
    }
    return nullptr;
  }

  size_t allocated() const { return stats.allocated_bytes[0].current; }
  size_t reserved() const { return stats.reserved_bytes[0].current; }

  size_t excess_after_adding(size_t size) const {
    if (backend().exact_memory) return reserved();
    const size_t most_in_use = std::max(high_water_, allocated() + size);
    const size_t limit = most_in_use + most_in_use / 2 + kTrimSlack;
    return std::max(reserved() + size, limit) - limit;
  }

  void count_new_block(size_t size) {
    high_water_ = std::max(high_water_, allocated() + size);
    ++stats.num_device_alloc;
    stats.segment[0].increase(1);
    stats.reserved_bytes[0].increase(size);
  }

  void count_freed_block(size_t size) {
    ++blocks_freed;
    ++stats.num_device_free;
    stats.segment[0].decrease(1);
    stats.reserved_bytes[0].decrease(size);
  }

 private:
  // By stream and size. A block is reused only on the stream that it was allocated on, where new
  // work is ordered after the old.
  std::map<std::pair<c10::StreamId, size_t>, std::vector<Block*>> free_;
  size_t high_water_ = 0;
};

}  // namespace bridge
