// Errors that generated kernels find in tensors' values, such as an index that is out of range.
//
// Each device has a record of three words: which fault, and two numbers for its message. A kernel
// fills it in and goes on, and the host reads it when it next waits for the device.
#pragma once

#include <c10/core/Stream.h>

#include "backend.h"

namespace bridge {

struct Fault {
  enum class Type { Runtime, Index, Value };

  // `{0}` and `{1}` in the message stand for the kernel's two numbers.
  Fault(Type type, std::string message);

  int64_t id;
};

BgMemory fault_record(c10::DeviceIndex device);
// Call this after queueing a kernel that was given the fault record.
void expect_faults(c10::Stream stream);
// Raises the fault that finished work has recorded, if any. It does not wait for queued work.
void raise_faults(c10::DeviceIndex device);

}  // namespace bridge
