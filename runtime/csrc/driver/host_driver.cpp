// The reference driver: any number of devices, whose memory is the host's.
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "driver.h"

namespace {

constexpr size_t kAlignment = 64;

BgStatus allocate(int32_t, size_t nbytes, BgMemory* memory) {
  return posix_memalign(memory, kAlignment, nbytes) == 0 ? BG_OK : BG_OUT_OF_MEMORY;
}

BgStatus release(int32_t, BgMemory memory) {
  std::free(memory);
  return BG_OK;
}

BgStatus copy(int32_t, const BgCopy* copy, BgStream) {
  std::memmove(static_cast<char*>(copy->destination) + copy->destination_offset,
               static_cast<const char*>(copy->source) + copy->source_offset, copy->nbytes);
  return BG_OK;
}

BgStatus total_memory(int32_t, size_t* nbytes) {
  *nbytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  return BG_OK;
}

BgDriver make_driver() {
  BgDriver driver{};
  driver.size = sizeof(BgDriver);
  driver.version = BG_DRIVER_VERSION;
  driver.allocate = allocate;
  driver.free = release;
  driver.copy = copy;
  driver.device_name = [](int32_t) { return "Reference device in host memory"; };
  driver.total_memory = total_memory;
  driver.host_address = [](int32_t, BgMemory memory) { return memory; };
  return driver;
}

}  // namespace

const BgDriver* bg_driver() {
  static const BgDriver driver = make_driver();
  return &driver;
}
