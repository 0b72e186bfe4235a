// Devices, streams, and the commands that are queued on them.
#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "errors.h"

// CL_COMPLETE, a later state if the command has yet to end, or a negative code if it failed.
inline cl_int state_of(cl_event event) {
  cl_int state = CL_COMPLETE;
  const cl_int code =
      clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(state), &state, nullptr);
  return code == CL_SUCCESS ? state : code;
}

// A command can fail after it was queued, and only its own event need say so. What a device holds
// is then unknown, so as on CUDA every later wait fails.
class Commands {
 public:
  void add(cl_command_queue queue, cl_event event) {
    const cl_int flushed = clFlush(queue);
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = flushed;
    running_[queue].push_back(event);
    drop_ended(running_[queue]);
  }

  bool are_running(cl_command_queue queue) {
    const std::lock_guard lock(mutex_);
    return drop_ended(running_[queue]);
  }

  void check_ended() {
    const std::lock_guard lock(mutex_);
    for (auto& [queue, events] : running_) drop_ended(events);
    check(failure_, "The device is lost to this process: a queued command");
  }

 private:
  // Returns whether any are left.
  bool drop_ended(std::deque<cl_event>& events) {
    for (; !events.empty(); events.pop_front()) {
      const cl_int state = state_of(events.front());
      if (state > CL_COMPLETE) return true;
      if (!failure_) failure_ = state;
      clReleaseEvent(events.front());
    }
    return false;
  }

  std::mutex mutex_;
  std::map<cl_command_queue, std::deque<cl_event>> running_;
  cl_int failure_ = CL_SUCCESS;
};

struct Device {
  cl_device_id id;
  cl_context context;
  // No stream's, so that an allocation waits for no other work.
  cl_command_queue allocations;
  std::string name;
  Commands commands{};
};

template <class Value>
Value device_info(cl_device_id device, cl_device_info name) {
  Value value{};
  check(clGetDeviceInfo(device, name, sizeof(value), &value, nullptr), "clGetDeviceInfo");
  return value;
}

struct Stream {
  Device& device;
  cl_command_queue queue;
  std::mutex mutex{};

  // `command` queues something, and gives its event.
  template <class Command>
  void enqueue(const char* call, const Command& command) {
    const std::lock_guard lock(mutex);
    cl_event event = nullptr;
    check(command(&event), call);
    device.commands.add(queue, event);
  }
};

inline Stream& as_stream(BgStream stream) {
  return *static_cast<Stream*>(stream);
}
