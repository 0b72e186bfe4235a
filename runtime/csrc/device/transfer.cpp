#include "transfer.h"

#include <c10/core/CPUAllocator.h>

#include <cstring>

#include "allocator.h"
#include "faults.h"
#include "modes.h"
#include "streams.h"

namespace bridge {
namespace {

void queue_copy(c10::DeviceIndex device, const BgCopy& copy) {
  check_driver(driver().copy(device, &copy, stream_handle(current_stream(device))), "copy");
}

}  // namespace

void queue_upload(void* device_pointer, const void* host, size_t nbytes) {
  if (nbytes == 0) return;
  const DeviceAddress to = locate(device_pointer);
  queue_copy(to.device,
             {BG_HOST_TO_DEVICE, to.memory, to.offset, const_cast<void*>(host), 0, nbytes});
}

void queue_download(void* host, const void* device_pointer, size_t nbytes) {
  if (nbytes == 0) return;
  const DeviceAddress from = locate(device_pointer);
  queue_copy(from.device, {BG_DEVICE_TO_HOST, host, 0, from.memory, from.offset, nbytes});
}

c10::Storage new_host_buffer(size_t nbytes) {
  return c10::Storage({}, nbytes, c10::GetCPUAllocator());
}

void copy_on_device(void* destination, const void* source, size_t nbytes) {
  if (nbytes == 0) return;
  const DeviceAddress to = locate(destination);
  const DeviceAddress from = locate(source);
  if (to.device == from.device) {
    return queue_copy(
        to.device, {BG_DEVICE_TO_DEVICE, to.memory, to.offset, from.memory, from.offset, nbytes});
  }
  count_copy_between_devices();
  const c10::Storage buffer = new_host_buffer(nbytes);
  copy_and_wait(buffer, current_stream(from.device),
                [&] { queue_download(buffer.mutable_data(), source, nbytes); });
  raise_faults(from.device);
  copy_and_wait(buffer, current_stream(to.device),
                [&] { queue_upload(destination, buffer.data(), nbytes); });
}

void fill_bytes(void* device_pointer, unsigned char value, size_t nbytes) {
  constexpr size_t kChunk = 1 << 18;
  const c10::Storage chunk = new_host_buffer(std::min(nbytes, kChunk));
  std::memset(chunk.mutable_data(), value, chunk.nbytes());
  copy_and_wait(chunk, current_stream(locate(device_pointer).device), [&] {
    for (size_t done = 0; done < nbytes; done += kChunk) {
      queue_upload(static_cast<char*>(device_pointer) + done, chunk.data(),
                   std::min(kChunk, nbytes - done));
    }
  });
}

}  // namespace bridge
