#include "allocator.h"

#include <Python.h>
#include <c10/util/ScopeExit.h>
#include <sys/mman.h>

#include <map>

#include "device_pool.h"
#include "errand.h"
#include "fork_safe_mutex.h"
#include "surfaces.h"
#include "transfer.h"

namespace bridge {
namespace {

constexpr unsigned char kJunk = 0xFF;  // NaN in every floating-point type
// An allocation is retried because other threads can take the memory that this thread has just
// freed. The limit ends a request that can never be met while other threads keep refilling the
// cache.
constexpr int kMostRetries = 100;

// See Note [No lock around the driver].
ForkSafeMutex& allocator_mutex = *new ForkSafeMutex();

template <class Action>
auto locked(const Action& action) {
  const std::lock_guard lock(allocator_mutex);
  return action();
}

class CachingAllocator final : public c10::DeviceAllocator {
 public:
  static CachingAllocator& instance() {
    static auto* allocator = new CachingAllocator();
    return *allocator;
  }

  c10::DataPtr allocate(size_t nbytes) override {
    const c10::Stream stream = current_stream(-1);
    if (nbytes == 0) return {nullptr, stream.device()};
    Block* block = acquire(stream, nbytes);
    // The context must be the address, or copy-on-write would not hand the memory back to its last
    // owner.
    c10::DataPtr data(block->address, block->address, &release, stream.device());
    if (backend().junk_memory) fill_bytes(block->address, kJunk, nbytes);
    return data;
  }

  void copy_data(void* destination, const void* source, size_t nbytes) const override {
    copy_on_device(destination, source, nbytes);
  }

  bool is_simple_data_ptr(const c10::DataPtr& data) const override {
    return !data || data.get_deleter() == &release;
  }

  bool initialized() override { return true; }

  void emptyCache(c10::MempoolId_t) override {
    for (c10::DeviceIndex device = 0; device < backend().device_count; ++device) {
      synchronize_device(device);
      collect_waiting(pools_[device]);
      trim(pools_[device], SIZE_MAX);
    }
  }

  void recordStream(const c10::DataPtr& data, c10::Stream stream) override {
    const std::lock_guard lock(allocator_mutex);
    Block* block = find(data.get());
    if (block && stream != block->stream && !std::ranges::count(block->other_streams, stream)) {
      block->other_streams.push_back(stream);
    }
  }

  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex device) override {
    const DevicePool& pool = pools_[resolve_device(device)];
    return locked([&] { return pool.stats; });
  }

  void resetAccumulatedStats(c10::DeviceIndex device) override {
    auto& stats = pools_[resolve_device(device)].stats;
    const std::lock_guard lock(allocator_mutex);
    for (auto* stat : tracked(stats)) stat->reset_accumulated();
    stats.num_alloc_retries = stats.num_ooms = stats.num_device_alloc = stats.num_device_free = 0;
  }

  void resetPeakStats(c10::DeviceIndex device) override {
    auto& stats = pools_[resolve_device(device)].stats;
    const std::lock_guard lock(allocator_mutex);
    for (auto* stat : tracked(stats)) stat->reset_peak();
  }

  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex device) override {
    device = resolve_device(device);
    const std::optional<size_t> total = capacity(device);
    TORCH_CHECK_NOT_IMPLEMENTED(
        total, "The size of a ", backend().name, " device is not known. ",
        "Set backend.capacity in the schema, or total_memory in the driver.");
    const std::lock_guard lock(allocator_mutex);
    return {*total - std::min(*total, pools_[device].reserved()), *total};
  }

  DeviceAddress locate(const void* pointer) {
    const Block* block = locked([&] { return find(pointer); });
    TORCH_CHECK(block, "The address ", pointer, " is not in ", backend().name, " memory.");
    return {block->stream.device_index(), block->memory,
            static_cast<size_t>(static_cast<const char*>(pointer) - block->address)};
  }

  c10::DataPtr hold(const void* pointer) {
    const std::lock_guard lock(allocator_mutex);
    Block* block = find(pointer);
    if (!block || block->holders == 0) return {};
    ++block->holders;
    return {block->address, block->address, &release, block->stream.device()};
  }

  std::vector<c10::Stream> streams_of(const void* pointer) {
    const std::lock_guard lock(allocator_mutex);
    const Block* block = find(pointer);
    if (!block) return {};
    std::vector streams{block->stream};
    streams.insert(streams.end(), block->other_streams.begin(), block->other_streams.end());
    return streams;
  }

 private:
  using Stat = c10::CachingAllocator::Stat;

  static std::vector<Stat*> tracked(c10::CachingDeviceAllocator::DeviceStats& stats) {
    return {&stats.allocation[0],      &stats.segment[0],        &stats.active[0],
            &stats.allocated_bytes[0], &stats.reserved_bytes[0], &stats.active_bytes[0],
            &stats.requested_bytes[0]};
  }

  static std::optional<size_t> capacity(c10::DeviceIndex device) {
    if (backend().capacity || !driver().total_memory) return backend().capacity;
    size_t total = 0;
    check_driver(driver().total_memory(device, &total), "total_memory");
    return total;
  }

  Block* acquire(c10::Stream stream, size_t nbytes) {
    const size_t size = round_up(nbytes);
    DevicePool& pool = pools_[stream.device_index()];
    std::unique_lock lock(allocator_mutex);
    if (!pool.waiting.empty()) {
      lock.unlock();
      collect_waiting(pool);
      lock.lock();
    }
    Block* block = pool.take(stream, size);
    if (!block) {
      lock.unlock();
      block = grow(pool, stream, size);
      lock.lock();
    }
    block->requested = nbytes;
    block->holders = 1;
    pool.stats.allocation[0].increase(1);
    pool.stats.active[0].increase(1);
    pool.stats.allocated_bytes[0].increase(size);
    pool.stats.active_bytes[0].increase(size);
    pool.stats.requested_bytes[0].increase(nbytes);
    unlock_and_report(lock, pool, *block, static_cast<int64_t>(size));
    return block;
  }

  static void release(void* address) {
    CachingAllocator& self = instance();
    std::unique_lock lock(allocator_mutex);
    Block* block = self.find(address);
    if (--block->holders > 0) return;
    const size_t size = round_up(block->requested);
    DevicePool& pool = self.pools_[block->stream.device_index()];
    pool.stats.allocation[0].decrease(1);
    pool.stats.allocated_bytes[0].decrease(size);
    pool.stats.requested_bytes[0].decrease(block->requested);
    const bool is_free = block->other_streams.empty();
    if (is_free) pool.make_free(block);
    unlock_and_report(lock, pool, *block, -static_cast<int64_t>(size));
    if (!is_free) free_after_other_streams(pool, block);
  }

  static void unlock_and_report(std::unique_lock<ForkSafeMutex>& lock, const DevicePool& pool,
                                const Block& block, int64_t change) {
    // Read before unlocking: after that, any thread may destroy a free block.
    void* address = block.address;
    const c10::Device device = block.stream.device();
    const size_t allocated = pool.allocated(), reserved = pool.reserved();
    lock.unlock();
    c10::reportMemoryUsageToProfiler(address, change, allocated, reserved, device);
  }

  static void free_after_other_streams(DevicePool& pool, Block* block) {
    const auto waiting = std::make_shared<WaitingBlock>(WaitingBlock{block});
    try {
      for (const c10::Stream& stream : std::exchange(block->other_streams, {})) {
        waiting->last_uses.emplace_back(stream);
      }
      locked([&] { pool.waiting.push_back(waiting); });
    } catch (const c10::Error& error) {
      // A deleter cannot throw. The block may still be in use, so it is never handed out again. A
      // Python driver stops working at exit before the last tensors are freed, which needs no
      // warning.
      if (Py_IsInitialized()) TORCH_WARN(error.what_without_backtrace());
    }
  }

  static void collect_waiting(DevicePool& pool) {
    for (const auto& waiting : locked([&] { return pool.waiting; })) {
      if (!std::ranges::all_of(waiting->last_uses, &Event::happened)) continue;
      const std::lock_guard lock(allocator_mutex);
      if (std::erase(pool.waiting, waiting)) pool.make_free(waiting->block);
    }
  }

  Block* grow(DevicePool& pool, c10::Stream stream, size_t size) {
    trim(pool, locked([&] { return pool.excess_after_adding(size); }));
    const auto blocks_freed = [&] { return locked([&] { return pool.blocks_freed; }); };
    for (int retries = 0; retries <= kMostRetries; ++retries) {
      const uint64_t freed_before = blocks_freed();
      if (Block* block = from_driver(pool, stream, size)) return block;
      if (retries == 0) locked([&] { ++pool.stats.num_alloc_retries; });
      free_all_unused(pool);
      if (retries > 0 && blocks_freed() == freed_before) break;
    }
    out_of_memory(pool, stream.device(), size);
  }

  void free_all_unused(DevicePool& pool) {
    for (const auto& waiting : locked([&] { return pool.waiting; })) {
      for (const Event& event : waiting->last_uses) event.synchronize();
    }
    collect_waiting(pool);
    trim(pool, SIZE_MAX);
    // Other threads may have taken blocks from the cache that the driver has yet to free.
    Errand(&pool).wait_for_earlier();
  }

  Block* from_driver(DevicePool& pool, c10::Stream stream, size_t size) {
    {
      const std::lock_guard lock(allocator_mutex);
      const size_t room = backend().capacity.value_or(SIZE_MAX) - pool.reserved() - pool.promised;
      if (size > room) return nullptr;
      if (backend().capacity) pool.promised += size;
    }
    std::unique_ptr<Block> block;
    {
      const auto record_outcome = c10::make_scope_exit([&] {
        const std::lock_guard lock(allocator_mutex);
        if (backend().capacity) pool.promised -= size;
        if (!block) return;
        by_address_[block->address] = block.get();
        pool.count_new_block(size);
      });
      block = new_block(stream, size);
    }
    return block.release();
  }

  static std::unique_ptr<Block> new_block(c10::Stream stream, size_t size) {
    const c10::DeviceIndex device = stream.device_index();
    auto block = std::make_unique<Block>(Block{stream, size});
    const BgStatus status = driver().allocate(device, size, &block->memory);
    if (status == BG_OUT_OF_MEMORY) return nullptr;
    check_driver(status, "allocate");
    void* address = host_addressable()
                        ? driver().host_address(device, block->memory)
                        : mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!address || address == MAP_FAILED) {
      driver().free(device, block->memory);
      return nullptr;
    }
    block->address = static_cast<char*>(address);
    return block;
  }

  // Returns cached blocks to the driver until they add up to `nbytes`. Blocks leave the cache one
  // at a time, so that none is leaked if the driver fails.
  void trim(DevicePool& pool, size_t nbytes) {
    if (nbytes == 0) return;
    const Errand freeing(&pool);
    // Bounds the loop, since other threads can keep refilling the cache.
    nbytes = std::min(nbytes, locked([&] { return pool.reserved(); }));
    for (size_t freed = 0; freed < nbytes;) {
      Block* block = locked([&] { return pool.evict(); });
      if (!block) return;
      freed += block->size;
      destroy(pool, block);
    }
  }

  void destroy(DevicePool& pool, Block* block) {
    // Erased before it is freed, since the driver may then give the same address to another thread.
    locked([&] { by_address_.erase(block->address); });
    try {
      synchronize_stream(block->stream);
      check_driver(driver().free(block->stream.device_index(), block->memory), "free");
    } catch (const c10::Error&) {
      const std::lock_guard lock(allocator_mutex);
      by_address_[block->address] = block;
      pool.cache(block);
      throw;
    }
    if (!host_addressable()) munmap(block->address, block->size);
    locked([&] { pool.count_freed_block(block->size); });
    delete block;
  }

  [[noreturn]] static void out_of_memory(DevicePool& pool, c10::Device device, size_t size) {
    using c10::CachingAllocator::format_size;
    const auto [allocated, reserved] = locked([&] {
      ++pool.stats.num_ooms;
      return std::pair(pool.allocated(), pool.reserved());
    });
    const std::optional<size_t> total = capacity(device.index());
    C10_THROW_ERROR(
        OutOfMemoryError,
        c10::str(backend().name, " out of memory. Tried to allocate ", format_size(size), ". ",
                 device, " has a total capacity of ", total ? format_size(*total) : "unknown size",
                 ", of which ", format_size(allocated), " is allocated and ", format_size(reserved),
                 " is reserved."));
  }

  Block* find(const void* pointer) const {
    const auto* address = static_cast<const char*>(pointer);
    const auto after = by_address_.upper_bound(address);
    if (after == by_address_.begin()) return nullptr;
    Block* block = std::prev(after)->second;
    return address < block->address + block->size ? block : nullptr;
  }

  std::vector<DevicePool> pools_{static_cast<size_t>(backend().device_count)};
  std::map<const char*, Block*> by_address_;
};

}  // namespace

c10::DeviceAllocator& device_allocator() {
  return CachingAllocator::instance();
}

DeviceAddress locate(const void* pointer) {
  return CachingAllocator::instance().locate(pointer);
}

c10::DataPtr hold_block(const void* pointer) {
  return CachingAllocator::instance().hold(pointer);
}

std::vector<c10::Stream> streams_of_block(const void* pointer) {
  return CachingAllocator::instance().streams_of(pointer);
}

void register_allocator() {
  c10::SetAllocator(kDeviceType, &device_allocator());
}

}  // namespace bridge
