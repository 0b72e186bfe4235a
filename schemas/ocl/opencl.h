// Devices, streams, and the commands that are queued on them.
#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "errors.h"

// CL_COMPLETE (0), a positive state if the command is unfinished, or a negative code if it failed.
inline cl_int state_of(cl_event event) {
  cl_int state = CL_COMPLETE;
  const cl_int code =
      clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(state), &state, nullptr);
  return code == CL_SUCCESS ? state : code;
}

// The events of a device's unfinished commands. A command can fail after it was queued, and OpenCL
// may report that only through the command's own event. The contents of device memory are then
// unknown, so, as on CUDA, every later wait fails.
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
  // Releases the events of finished commands, and returns whether any command is still running.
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
  // A queue that no stream uses, so that an allocation waits for no other work.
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

  // `command` queues one OpenCL command, and stores its event through the pointer that it is given.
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
