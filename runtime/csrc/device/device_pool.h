// The cached blocks of one device, and its statistics. The allocator locks around it.
#pragma once

#include <c10/core/CachingDeviceAllocator.h>

#include <list>
#include <map>

#include "streams.h"

namespace bridge {

constexpr size_t kGranule = 512;
// Blocks are never split, since a handle has no interior. Two limits bound the waste instead: a
// block serves requests of at least 4/5 of its size, and the cache is trimmed once it holds half
// as much again as was ever in use.
constexpr size_t kOversizeDivisor = 4;
constexpr size_t kTrimSlack = 16 << 20;

struct Block {
  c10::Stream stream;
  size_t size;
  BgMemory memory = nullptr;
  char* address = nullptr;
  size_t requested = 0;
  std::vector<c10::Stream> other_streams{};
  std::list<Event> last_uses{};
};

inline size_t round_up(size_t nbytes) {
  return (nbytes + kGranule - 1) / kGranule * kGranule;
}

class DevicePool {
 public:
  c10::CachingDeviceAllocator::DeviceStats stats;

  Block* take(c10::Stream stream, size_t size) {
    collect_waiting();
    const auto last = free_.upper_bound({stream.id(), size + size / kOversizeDivisor});
    for (auto bin = free_.lower_bound({stream.id(), size}); bin != last; ++bin) {
      if (bin->second.empty()) continue;
      Block* block = bin->second.back();
      bin->second.pop_back();
      return block;
    }
    return nullptr;
  }

  void give_back(Block* block) {
    for (const c10::Stream& stream : block->other_streams) block->last_uses.emplace_back(stream);
    block->other_streams.clear();
    if (block->last_uses.empty()) return make_free(block);
    waiting_.push_back(block);
  }

  // Removes free blocks, the largest first, until they add up to `nbytes`.
  std::vector<Block*> evict(size_t nbytes) {
    collect_waiting();
    std::vector<Block*> evicted;
    for (size_t total = 0; total < nbytes && !free_.empty();) {
      const auto bin = std::prev(free_.end());
      if (bin->second.empty()) {
        free_.erase(bin);
        continue;
      }
      evicted.push_back(bin->second.back());
      bin->second.pop_back();
      total += evicted.back()->size;
    }
    return evicted;
  }

  void finish_waiting() const {
    for (const Block* block : waiting_) {
      for (const Event& event : block->last_uses) event.synchronize();
    }
  }

  size_t allocated() const { return stats.allocated_bytes[0].current; }
  size_t reserved() const { return stats.reserved_bytes[0].current; }

  size_t excess_after_adding(size_t size) {
    high_water_ = std::max(high_water_, allocated() + size);
    const size_t limit = high_water_ + high_water_ / 2 + kTrimSlack;
    return std::max(reserved() + size, limit) - limit;
  }

 private:
  void make_free(Block* block) {
    stats.active[0].decrease(1);
    stats.active_bytes[0].decrease(round_up(block->requested));
    free_[{block->stream.id(), block->size}].push_back(block);
  }

  void collect_waiting() {
    std::erase_if(waiting_, [&](Block* block) {
      block->last_uses.remove_if([](const Event& event) { return event.happened(); });
      if (block->last_uses.empty()) make_free(block);
      return block->last_uses.empty();
    });
  }

  // A block is reused only on its own stream, whose order makes that safe.
  std::map<std::pair<c10::StreamId, size_t>, std::vector<Block*>> free_;
  std::vector<Block*> waiting_;
  size_t high_water_ = 0;
};

}  // namespace bridge
