// Copies of bytes through the driver, on the device's current stream.
#pragma once

#include "pending.h"

namespace bridge {

// Uploads and downloads are only queued. Keep the host memory alive with `keep_until_done` or
// `copy_and_wait`.
void queue_upload(void* device_pointer, const void* host, size_t nbytes);
void queue_download(void* host, const void* device_pointer, size_t nbytes);

c10::Storage new_host_buffer(size_t nbytes);

// Within a device or between two.
void copy_on_device(void* destination, const void* source, size_t nbytes);
void fill_bytes(void* device_pointer, unsigned char value, size_t nbytes);

}  // namespace bridge
