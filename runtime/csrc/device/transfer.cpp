#include "transfer.h"

#include <memory>
#include <vector>

#include "allocator.h"
#include "modes.h"
#include "streams.h"

namespace bridge {
namespace {

void queue_copy(c10::DeviceIndex device, const BgCopy& copy) {
  check_driver(driver().copy(device, &copy, stream_handle(current_stream(device))), "copy");
}

void finish_copies_to(const void* device_pointer) {
  synchronize_stream(current_stream(locate(device_pointer).device));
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

void copy_on_device(void* destination, const void* source, size_t nbytes) {
  if (nbytes == 0) return;
  const DeviceAddress to = locate(destination);
  const DeviceAddress from = locate(source);
  if (to.device == from.device) {
    return queue_copy(
        to.device, {BG_DEVICE_TO_DEVICE, to.memory, to.offset, from.memory, from.offset, nbytes});
  }
  count_staged_copy(kBetweenDevices);
  const auto buffer = std::make_unique_for_overwrite<char[]>(nbytes);
  queue_download(buffer.get(), source, nbytes);
  finish_copies_to(source);
  queue_upload(destination, buffer.get(), nbytes);
  finish_copies_to(destination);
}

void fill_bytes(void* device_pointer, unsigned char value, size_t nbytes) {
  constexpr size_t kChunk = 1 << 18;
  const std::vector<unsigned char> chunk(std::min(nbytes, kChunk), value);
  for (size_t done = 0; done < nbytes; done += kChunk) {
    queue_upload(static_cast<char*>(device_pointer) + done, chunk.data(),
                 std::min(kChunk, nbytes - done));
  }
  finish_copies_to(device_pointer);
}

}  // namespace bridge
