// PyTorch's streams and events, built on the driver's. The current stream is per thread and device.
#pragma once

#include <c10/core/Stream.h>

#include "backend.h"

namespace bridge {

c10::Stream default_stream(c10::DeviceIndex device);
c10::Stream pooled_stream(c10::DeviceIndex device, int priority);
c10::Stream current_stream(c10::DeviceIndex device);
void set_current_stream(c10::Stream stream);
BgStream stream_handle(c10::Stream stream);

void synchronize_stream(c10::Stream stream);
void synchronize_device(c10::DeviceIndex device);

// The point that a stream's queue had reached when the event was made.
class Event {
 public:
  explicit Event(c10::Stream stream);
  Event(const Event&) = delete;
  ~Event();

  c10::DeviceIndex device() const { return device_; }
  bool happened() const;
  void synchronize() const;
  void block(c10::Stream stream) const;
  double milliseconds_since(const Event& start) const;

 private:
  c10::DeviceIndex device_;
  BgEvent handle_ = nullptr;
};

}  // namespace bridge
