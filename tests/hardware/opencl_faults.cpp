// When preloaded, this makes OpenCL do things that its specification allows but PoCL never does.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <cstdio>
#include <map>
#include <mutex>

#define REAL(name) reinterpret_cast<decltype(&name)>(dlsym(RTLD_NEXT, #name))

extern "C" {
char build_options[256];
bool fails_next_read = false;
}

namespace {

constexpr size_t kCapacity = 16 << 20;
std::mutex buffers_mutex;
std::map<cl_mem, size_t> resident;
cl_event failed_read = nullptr;

// A buffer's memory is allocated only at its first use.
bool make_resident(cl_mem buffer) {
  size_t size = 0, used = 0;
  clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof(size), &size, nullptr);
  const std::lock_guard lock(buffers_mutex);
  for (const auto& other : resident) used += other.first == buffer ? 0 : other.second;
  if (used + size > kCapacity) return false;
  resident[buffer] = size;
  return true;
}

}  // namespace

// The first device is broken.
cl_context clCreateContext(const cl_context_properties* properties, cl_uint count,
                           const cl_device_id* devices,
                           void (*notify)(const char*, const void*, size_t, void*), void* data,
                           cl_int* code) {
  static int calls = 0;
  if (calls++ > 0) return REAL(clCreateContext)(properties, count, devices, notify, data, code);
  *code = CL_DEVICE_NOT_AVAILABLE;
  return nullptr;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void (*notify)(cl_program, void*), void* data) {
  std::snprintf(build_options, sizeof(build_options), "%s", options);
  return REAL(clBuildProgram)(program, count, devices, options, notify, data);
}

cl_int clReleaseMemObject(cl_mem buffer) {
  const std::lock_guard lock(buffers_mutex);
  resident.erase(buffer);
  return REAL(clReleaseMemObject)(buffer);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                            size_t size, const void* host, cl_uint count, const cl_event* awaited,
                            cl_event* done) {
  if (!make_resident(buffer)) return CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return REAL(clEnqueueWriteBuffer)(queue, buffer, blocking, offset, size, host, count, awaited,
                                    done);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void* host, cl_uint count, const cl_event* awaited,
                           cl_event* done) {
  if (!fails_next_read) {
    return REAL(clEnqueueReadBuffer)(queue, buffer, blocking, offset, size, host, count, awaited,
                                     done);
  }
  fails_next_read = false;
  const cl_int code = clEnqueueMarkerWithWaitList(queue, count, awaited, done);
  clRetainEvent(failed_read = *done);
  return code;
}

cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t size, void* value,
                      size_t* written) {
  if (event != failed_read || name != CL_EVENT_COMMAND_EXECUTION_STATUS) {
    return REAL(clGetEventInfo)(event, name, size, value, written);
  }
  *static_cast<cl_int*>(value) = CL_OUT_OF_RESOURCES;
  return CL_SUCCESS;
}
