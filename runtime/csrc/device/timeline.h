// The device's rows in torch.profiler: what ran on each stream, and when.
#pragma once

#include <c10/core/Device.h>

#include <memory>
#include <string_view>

namespace bridge {

struct TimedWork;

// While a profile is being recorded, the work queued on the device's current stream during this
// object's lifetime becomes one activity in the trace. Nested scopes belong to the outermost.
class TimelineScope {
 public:
  enum class Kind { Kernel, Copy };

  TimelineScope(Kind kind, std::string_view name, c10::DeviceIndex device);
  TimelineScope(const TimelineScope&) = delete;
  ~TimelineScope();

 private:
  std::unique_ptr<TimedWork> work_;
};

void register_timeline();

}  // namespace bridge
