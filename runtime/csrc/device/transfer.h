// Copies of bytes through the driver, on the device's current stream.
#pragma once

#include <cstddef>

namespace bridge {

// These two only queue the copy. The host's memory must last until the stream has passed it.
void queue_upload(void* device_pointer, const void* host, size_t nbytes);
void queue_download(void* host, const void* device_pointer, size_t nbytes);

constexpr const char* kBetweenDevices = "A driver has no copy between two devices.";

// Within a device or between two.
void copy_on_device(void* destination, const void* source, size_t nbytes);
void fill_bytes(void* device_pointer, unsigned char value, size_t nbytes);

}  // namespace bridge
