// Converts OpenCL's error codes to the driver's statuses.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <stdexcept>
#include <string>

#include "driver.h"

struct Failure {
  BgStatus status;
  std::string text;
};

inline thread_local std::string error_text;
inline bool is_forked_child = false;

inline void check(cl_int code, const char* call) {
  if (code == CL_SUCCESS) return;
  const bool no_memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                         code == CL_INVALID_BUFFER_SIZE || code == CL_OUT_OF_HOST_MEMORY;
  throw Failure{no_memory ? BG_OUT_OF_MEMORY : BG_FAILED,
                call + (" gave OpenCL error " + std::to_string(code))};
}

// Calls an OpenCL function that returns an object, and reports errors through its last argument.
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
    // OpenCL's worker threads do not survive a fork, so a call in the child would hang.
    if (is_forked_child) {
      throw Failure{BG_FAILED, "OpenCL cannot be used in a forked process. Start it with 'spawn'."};
    }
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
