// The OpenCL driver. Memory is plain buffers, a stream is an in-order queue, an event a marker.
#include <deque>
#include <vector>

#include "opencl.h"

namespace {

// Never destroyed: PyTorch frees tensors while the process exits.
std::deque<Device>& devices = *new std::deque<Device>();

void add_devices_of(cl_platform_id platform) {
  cl_uint count = 0;
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) return;
  std::vector<cl_device_id> ids(count);
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr), "clGetDeviceIDs");
  for (const cl_device_id& id : ids) {
    char name[256] = "";
    clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof(name) - 1, name, nullptr);
    devices.emplace_back(
        id, create("clCreateContext", clCreateContext, nullptr, 1, &id, nullptr, nullptr), name);
  }
}

BgStatus device_count(int32_t* count) {
  return guarded([&] {
    cl_uint found = 0;
    // With no platform installed this fails, and there are no devices.
    if (clGetPlatformIDs(0, nullptr, &found) == CL_SUCCESS && devices.empty()) {
      std::vector<cl_platform_id> platforms(found);
      check(clGetPlatformIDs(found, platforms.data(), nullptr), "clGetPlatformIDs");
      for (cl_platform_id platform : platforms) add_devices_of(platform);
    }
    *count = static_cast<int32_t>(devices.size());
  });
}

BgStatus total_memory(int32_t device, size_t* nbytes) {
  return guarded([&] {
    cl_ulong size = 0;
    check(clGetDeviceInfo(devices[device].id, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof(size), &size,
                          nullptr),
          "clGetDeviceInfo");
    *nbytes = size;
  });
}

BgStatus allocate(int32_t device, size_t nbytes, BgMemory* memory) {
  return guarded([&] {
    *memory = create("clCreateBuffer", clCreateBuffer, devices[device].context, CL_MEM_READ_WRITE,
                     nbytes, nullptr);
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
    Device& device = devices[index];
    cl_int no_fault = 0;
    *stream = new Stream{device,
                         create("clCreateCommandQueue", clCreateCommandQueue, device.context,
                                device.id, CL_QUEUE_PROFILING_ENABLE),
                         create("clCreateBuffer", clCreateBuffer, device.context,
                                CL_MEM_COPY_HOST_PTR, sizeof(no_fault), &no_fault)};
  });
}

BgStatus event_query(int32_t device, BgEvent event) {
  cl_int state = CL_COMPLETE;
  const BgStatus status = guarded([&] {
    check(clGetEventInfo(static_cast<cl_event>(event), CL_EVENT_COMMAND_EXECUTION_STATUS,
                         sizeof(state), &state, nullptr),
          "clGetEventInfo");
    if (state < 0) check(state, "A queued command");
  });
  return status == BG_OK && state != CL_COMPLETE ? BG_NOT_READY : status;
}

BgStatus stream_query(int32_t device, BgStream handle) {
  Stream& stream = as_stream(handle);
  const std::lock_guard lock(stream.mutex);
  return stream.last ? event_query(device, stream.last) : BG_OK;
}

void report_fault(Stream& stream) {
  cl_int fault = 0;
  const cl_int none = 0;
  check(clEnqueueReadBuffer(stream.queue, stream.fault, CL_TRUE, 0, sizeof(fault), &fault, 0,
                            nullptr, nullptr),
        "clEnqueueReadBuffer");
  if (fault == none) return;
  check(clEnqueueWriteBuffer(stream.queue, stream.fault, CL_TRUE, 0, sizeof(none), &none, 0,
                             nullptr, nullptr),
        "clEnqueueWriteBuffer");
  throw Failure{BG_FAILED, "a target of an earlier nll_loss is out of bounds"};
}

BgStatus stream_synchronize(int32_t device, BgStream handle) {
  Stream& stream = as_stream(handle);
  return guarded([&] {
    check(clFinish(stream.queue), "clFinish");
    if (stream.may_have_fault.exchange(false)) report_fault(stream);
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
  return guarded([&] { check(clWaitForEvents(1, &awaited), "clWaitForEvents"); });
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
      .device_name = [](int32_t device) { return devices[device].name.c_str(); },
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
      .copy_tensor = copy_tensor,
  };
  return &driver;
}
