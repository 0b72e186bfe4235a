#include "allocator.h"

#include <sys/mman.h>

#include <map>

#include "device_pool.h"
#include "fork_safe_mutex.h"
#include "surfaces.h"
#include "transfer.h"

namespace bridge {
namespace {

constexpr unsigned char kJunk = 0xFF;  // NaN in every floating-point type

ForkSafeMutex& allocator_mutex = *new ForkSafeMutex();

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
    // Copy-on-write hands memory back to its last owner only if the context is the address.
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
      const std::lock_guard lock(allocator_mutex);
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
    const std::lock_guard lock(allocator_mutex);
    return pools_[resolve_device(device)].stats;
  }

  void resetAccumulatedStats(c10::DeviceIndex device) override {
    const std::lock_guard lock(allocator_mutex);
    auto& stats = pools_[resolve_device(device)].stats;
    for (auto* stat : tracked(stats)) stat->reset_accumulated();
    stats.num_alloc_retries = stats.num_ooms = stats.num_device_alloc = stats.num_device_free = 0;
  }

  void resetPeakStats(c10::DeviceIndex device) override {
    const std::lock_guard lock(allocator_mutex);
    for (auto* stat : tracked(pools_[resolve_device(device)].stats)) stat->reset_peak();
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
    const std::lock_guard lock(allocator_mutex);
    const Block* block = find(pointer);
    TORCH_CHECK(block, "The address ", pointer, " is not in ", backend().name, " memory.");
    return {block->stream.device_index(), block->memory,
            static_cast<size_t>(static_cast<const char*>(pointer) - block->address)};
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
    const std::lock_guard lock(allocator_mutex);
    Block* block = pool.take(stream, size);
    if (!block) block = grow(pool, stream, size);
    block->requested = nbytes;
    pool.stats.allocation[0].increase(1);
    pool.stats.active[0].increase(1);
    pool.stats.allocated_bytes[0].increase(size);
    pool.stats.active_bytes[0].increase(size);
    pool.stats.requested_bytes[0].increase(nbytes);
    report(pool, *block, static_cast<int64_t>(size));
    return block;
  }

  static void release(void* address) {
    const std::lock_guard lock(allocator_mutex);
    Block* block = instance().find(address);
    const size_t size = round_up(block->requested);
    DevicePool& pool = instance().pools_[block->stream.device_index()];
    pool.stats.allocation[0].decrease(1);
    pool.stats.allocated_bytes[0].decrease(size);
    pool.stats.requested_bytes[0].decrease(block->requested);
    report(pool, *block, -static_cast<int64_t>(size));
    try {
      pool.give_back(block);
    } catch (const c10::Error& error) {
      // A deleter cannot throw. The block may still be in use, so it is never handed out again.
      TORCH_WARN(error.what_without_backtrace());
    }
  }

  static void report(const DevicePool& pool, const Block& block, int64_t change) {
    c10::reportMemoryUsageToProfiler(block.address, change, pool.allocated(), pool.reserved(),
                                     block.stream.device());
  }

  Block* grow(DevicePool& pool, c10::Stream stream, size_t size) {
    Block* block = from_driver(pool, stream, size);
    if (!block) {
      ++pool.stats.num_alloc_retries;
      pool.finish_waiting();
      trim(pool, SIZE_MAX);
      block = from_driver(pool, stream, size);
    }
    if (!block) out_of_memory(pool, stream.device(), size);
    return block;
  }

  Block* from_driver(DevicePool& pool, c10::Stream stream, size_t size) {
    const c10::DeviceIndex device = stream.device_index();
    if (pool.reserved() + size > backend().capacity.value_or(SIZE_MAX)) return nullptr;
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
    trim(pool, pool.excess_after_adding(size));
    by_address_[block->address] = block.get();
    ++pool.stats.num_device_alloc;
    pool.stats.segment[0].increase(1);
    pool.stats.reserved_bytes[0].increase(size);
    return block.release();
  }

  void trim(DevicePool& pool, size_t nbytes) {
    for (Block* evicted : pool.evict(nbytes)) {
      const std::unique_ptr<Block> block(evicted);
      by_address_.erase(block->address);
      ++pool.stats.num_device_free;
      pool.stats.segment[0].decrease(1);
      pool.stats.reserved_bytes[0].decrease(block->size);
      if (!host_addressable()) munmap(block->address, block->size);
      synchronize_stream(block->stream);
      check_driver(driver().free(block->stream.device_index(), block->memory), "free");
    }
  }

  [[noreturn]] static void out_of_memory(DevicePool& pool, c10::Device device, size_t size) {
    using c10::CachingAllocator::format_size;
    ++pool.stats.num_ooms;
    const std::optional<size_t> total = capacity(device.index());
    C10_THROW_ERROR(
        OutOfMemoryError,
        c10::str(backend().name, " out of memory. Tried to allocate ", format_size(size), ". ",
                 device, " has a total capacity of ", total ? format_size(*total) : "unknown size",
                 ", of which ", format_size(pool.allocated()), " is allocated and ",
                 format_size(pool.reserved()), " is reserved."));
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

void register_allocator() {
  c10::SetAllocator(kDeviceType, &device_allocator());
}

}  // namespace bridge
