// The OpenCL driver. Memory is plain buffers, a stream is an in-order queue, an event a marker.
#include <pthread.h>

#include <cstdio>
#include <vector>

#include "opencl.h"
#include "programs.h"

namespace {

// Never destroyed: PyTorch frees tensors while the process exits.
std::vector<Device*>& devices = *new std::vector<Device*>();

void add_device(cl_device_id id) {
  char name[256] = "";
  clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof(name) - 1, name, nullptr);
  const auto context =
      create("clCreateContext", clCreateContext, nullptr, 1, &id, nullptr, nullptr);
  const auto queue = create("clCreateCommandQueue", clCreateCommandQueue, context, id, 0);
  devices.push_back(new Device{id, context, queue, name});
}

void add_devices_of(cl_platform_id platform) {
  cl_uint count = 0;
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) return;
  std::vector<cl_device_id> ids(count);
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr) != CL_SUCCESS)
    return;
  for (const cl_device_id id : ids) {
    if (guarded([&] { add_device(id); }) == BG_OK) continue;
    std::fprintf(stderr, "An OpenCL device is left out: %s\n", error_text.c_str());
  }
}

BgStatus device_count(int32_t* count) {
  return guarded([&] {
    cl_uint found = 0;
    // With no platform installed this fails, and there are no devices.
    if (clGetPlatformIDs(0, nullptr, &found) == CL_SUCCESS && found > 0 && devices.empty()) {
      pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
      std::vector<cl_platform_id> platforms(found);
      check(clGetPlatformIDs(found, platforms.data(), nullptr), "clGetPlatformIDs");
      for (cl_platform_id platform : platforms) add_devices_of(platform);
    }
    *count = static_cast<int32_t>(devices.size());
  });
}

BgStatus total_memory(int32_t device, size_t* nbytes) {
  return guarded(
      [&] { *nbytes = device_info<cl_ulong>(devices[device]->id, CL_DEVICE_GLOBAL_MEM_SIZE); });
}

// OpenCL may delay reserving a buffer's memory until its first use. The bridge frees its cache and
// retries only when `allocate` fails, so this writes one byte to force the reservation.
cl_mem once_resident(const Device& device, cl_mem buffer) {
  const char byte = 0;
  cl_event done = nullptr;
  cl_int code =
      clEnqueueWriteBuffer(device.allocations, buffer, CL_TRUE, 0, 1, &byte, 0, nullptr, &done);
  if (code == CL_SUCCESS) {
    clWaitForEvents(1, &done);
    code = state_of(done);
    clReleaseEvent(done);
  }
  if (code != CL_SUCCESS) clReleaseMemObject(buffer);
  check(code == CL_OUT_OF_RESOURCES ? CL_MEM_OBJECT_ALLOCATION_FAILURE : code, "A first write");
  return buffer;
}

BgStatus allocate(int32_t index, size_t nbytes, BgMemory* memory) {
  return guarded([&] {
    const Device& device = *devices[index];
    *memory = once_resident(device, create("clCreateBuffer", clCreateBuffer, device.context,
                                           CL_MEM_READ_WRITE, nbytes, nullptr));
  });
}

BgStatus release(int32_t device, BgMemory memory) {
  return guarded(
      [&] { check(clReleaseMemObject(static_cast<cl_mem>(memory)), "clReleaseMemObject"); });
}

cl_int enqueue_copy(cl_command_queue queue, const BgCopy& copy, cl_event* event) {
  const auto to = static_cast<cl_mem>(copy.destination);
  const auto from = static_cast<cl_mem>(copy.source);
  if (copy.kind == BG_HOST_TO_DEVICE) {
    return clEnqueueWriteBuffer(queue, to, CL_FALSE, copy.destination_offset, copy.nbytes,
                                static_cast<char*>(copy.source) + copy.source_offset, 0, nullptr,
                                event);
  }
  if (copy.kind == BG_DEVICE_TO_HOST) {
    return clEnqueueReadBuffer(queue, from, CL_FALSE, copy.source_offset, copy.nbytes,
                               static_cast<char*>(copy.destination) + copy.destination_offset, 0,
                               nullptr, event);
  }
  return clEnqueueCopyBuffer(queue, from, to, copy.source_offset, copy.destination_offset,
                             copy.nbytes, 0, nullptr, event);
}

BgStatus copy(int32_t device, const BgCopy* request, BgStream handle) {
  Stream& stream = as_stream(handle);
  return guarded([&] {
    stream.enqueue("A copy",
                   [&](cl_event* done) { return enqueue_copy(stream.queue, *request, done); });
  });
}

BgStatus stream_create(int32_t index, int32_t priority, BgStream* stream) {
  return guarded([&] {
    Device& device = *devices[index];
    *stream = new Stream{device, create("clCreateCommandQueue", clCreateCommandQueue,
                                        device.context, device.id, CL_QUEUE_PROFILING_ENABLE)};
  });
}

template <class IsRunning>
BgStatus query(int32_t device, const IsRunning& is_running) {
  bool running = false;
  const BgStatus status = guarded([&] {
    running = is_running();
    devices[device]->commands.check_ended();
  });
  return status == BG_OK && running ? BG_NOT_READY : status;
}

BgStatus event_query(int32_t device, BgEvent event) {
  return query(device, [&] { return state_of(static_cast<cl_event>(event)) > CL_COMPLETE; });
}

BgStatus stream_query(int32_t device, BgStream stream) {
  return query(device,
               [&] { return devices[device]->commands.are_running(as_stream(stream).queue); });
}

BgStatus stream_synchronize(int32_t device, BgStream handle) {
  Stream& stream = as_stream(handle);
  return guarded([&] {
    check(clFinish(stream.queue), "clFinish");
    stream.device.commands.check_ended();
  });
}

BgStatus stream_wait_event(int32_t device, BgStream handle, BgEvent event) {
  Stream& stream = as_stream(handle);
  const auto awaited = static_cast<cl_event>(event);
  return guarded([&] {
    stream.enqueue("clEnqueueBarrierWithWaitList", [&](cl_event* done) {
      return clEnqueueBarrierWithWaitList(stream.queue, 1, &awaited, done);
    });
  });
}

BgStatus event_record(int32_t device, BgStream handle, BgEvent* event) {
  Stream& stream = as_stream(handle);
  return guarded([&] {
    stream.enqueue("clEnqueueMarkerWithWaitList", [&](cl_event* done) {
      const cl_int code = clEnqueueMarkerWithWaitList(stream.queue, 0, nullptr, done);
      *event = *done;
      return code == CL_SUCCESS ? clRetainEvent(*done) : code;
    });
  });
}

BgStatus event_synchronize(int32_t device, BgEvent event) {
  const auto awaited = static_cast<cl_event>(event);
  return guarded([&] {
    const cl_int code = clWaitForEvents(1, &awaited);
    devices[device]->commands.check_ended();
    check(code, "clWaitForEvents");
  });
}

cl_long nanoseconds_at(BgEvent event) {
  cl_ulong time = 0;
  check(clGetEventProfilingInfo(static_cast<cl_event>(event), CL_PROFILING_COMMAND_END,
                                sizeof(time), &time, nullptr),
        "clGetEventProfilingInfo");
  return static_cast<cl_long>(time);
}

BgStatus event_elapsed(int32_t device, BgEvent start, BgEvent end, double* milliseconds) {
  return guarded([&] { *milliseconds = 1e-6 * (nanoseconds_at(end) - nanoseconds_at(start)); });
}

BgStatus event_release(int32_t device, BgEvent event) {
  return guarded([&] { check(clReleaseEvent(static_cast<cl_event>(event)), "clReleaseEvent"); });
}

BgStatus compile(int32_t device, const BgProgram* program, BgKernel* kernel) {
  return guarded([&] { *kernel = new_kernel(*devices[device], *program); });
}

BgStatus launch(int32_t device, BgStream handle, const BgLaunch* request) {
  Stream& stream = as_stream(handle);
  return guarded([&] {
    stream.enqueue("clEnqueueNDRangeKernel",
                   [&](cl_event* done) { return enqueue_kernel(stream.queue, *request, done); });
  });
}

}  // namespace

const BgDriver* bg_driver() {
  static const BgDriver driver{
      .size = sizeof(BgDriver),
      .version = BG_DRIVER_VERSION,
      .allocate = allocate,
      .free = release,
      .copy = copy,
      .last_error = [] { return error_text.c_str(); },
      .device_count = device_count,
      .device_name = [](int32_t device) { return devices[device]->name.c_str(); },
      .total_memory = total_memory,
      .host_address = nullptr,
      .stream_create = stream_create,
      .stream_query = stream_query,
      .stream_synchronize = stream_synchronize,
      .stream_wait_event = stream_wait_event,
      .event_record = event_record,
      .event_query = event_query,
      .event_synchronize = event_synchronize,
      .event_elapsed = event_elapsed,
      .event_release = event_release,
      .copy_tensor = nullptr,
      .compile = compile,
      .launch = launch,
  };
  return &driver;
}
