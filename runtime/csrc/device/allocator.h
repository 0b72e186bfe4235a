// Device memory: a cache of whole driver allocations.
#pragma once

#include <c10/core/CachingDeviceAllocator.h>

#include "backend.h"

namespace bridge {

c10::DeviceAllocator& device_allocator();

// What a data pointer means to the driver. Where the host cannot address device memory, data
// pointers lie in address space that is reserved and unreadable: PyTorch can add to them and
// compare them, and a stray read crashes instead of giving wrong values.
struct DeviceAddress {
  c10::DeviceIndex device;
  BgMemory memory;
  size_t offset;
};

DeviceAddress locate(const void* pointer);

// Keeps the block that `pointer` lies in from being reused or freed, even if its storage is resized
// or dies, until the result is destroyed. The result is null if no block in use has that address.
c10::DataPtr hold_block(const void* pointer);

// The stream on which the block was allocated, followed by those given to `record_stream`. Empty if
// `pointer` lies in no block.
std::vector<c10::Stream> streams_of_block(const void* pointer);

}  // namespace bridge
