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
// To be called once a kernel that was given the record has been queued.
void expect_faults(c10::Stream stream);
// Raises the fault, if there is one, of the work that has finished. It waits for no other work.
void raise_faults(c10::DeviceIndex device);

}  // namespace bridge
