// What the driver and the kernels share: devices, streams and errors.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <atomic>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>

#include "driver.h"

struct Failure {
  BgStatus status;
  std::string text;
};

inline thread_local std::string error_text;

inline void check(cl_int code, const char* call) {
  if (code == CL_SUCCESS) return;
  const bool no_memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                         code == CL_INVALID_BUFFER_SIZE || code == CL_OUT_OF_HOST_MEMORY;
  throw Failure{no_memory ? BG_OUT_OF_MEMORY : BG_FAILED,
                call + (" gave OpenCL error " + std::to_string(code))};
}

// For the calls that return an object, and their error through a last argument.
template <class Create, class... Arguments>
auto create(const char* call, Create function, Arguments... arguments) {
  cl_int code = CL_SUCCESS;
  const auto object = function(arguments..., &code);
  check(code, call);
  return object;
}

// No exception may cross the C interface.
template <class Work>
BgStatus guarded(const Work& work) {
  try {
    work();
    return BG_OK;
  } catch (const Failure& failure) {
    error_text = failure.text;
    return failure.status;
  } catch (const std::exception& error) {
    error_text = error.what();
    return BG_FAILED;
  }
}

struct Device {
  cl_device_id id;
  cl_context context;
  std::string name;
  std::mutex mutex{};
  cl_program program = nullptr;
};

struct Stream {
  Device& device;
  cl_command_queue queue;
  // A kernel that meets a bad index sets this word, which the next synchronization reads.
  cl_mem fault;
  std::atomic<bool> may_have_fault = false;

  std::mutex mutex{};
  cl_event last = nullptr;
  // A cl_kernel holds its arguments, so streams cannot share one.
  std::map<std::string, cl_kernel> kernels{};

  // `command` queues something, and gives its event.
  template <class Command>
  void enqueue(const char* call, const Command& command) {
    const std::lock_guard lock(mutex);
    cl_event event = nullptr;
    check(command(&event), call);
    if (last) clReleaseEvent(last);
    last = event;
    check(clFlush(queue), "clFlush");
  }
};

inline Stream& as_stream(BgStream stream) {
  return *static_cast<Stream*>(stream);
}

BgStatus copy_tensor(int32_t device, BgStream stream, const BgTensor* to, const BgTensor* from);
