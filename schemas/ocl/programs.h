// Building a kernel from OpenCL C, and queuing it.
#pragma once

#include <algorithm>
#include <array>

#include "opencl.h"

struct Kernel {
  cl_kernel handle;
  // The work-group size. It is fixed, because PoCL compiles a kernel again for each size.
  size_t group;
  // Guards `handle`, which all streams share, and which stores the arguments of the next launch.
  std::mutex mutex{};
};

inline const char* build_options(const Device& device) {
  // By default, OpenCL lets division and sqrt be up to 3 units off in the last place.
  const auto abilities = device_info<cl_device_fp_config>(device.id, CL_DEVICE_SINGLE_FP_CONFIG);
  return abilities & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
             ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
             : "-cl-std=CL1.2 -w";
}

inline cl_program built_from_source(const Device& device, const char* source) {
  const cl_program program = create("clCreateProgramWithSource", clCreateProgramWithSource,
                                    device.context, 1, &source, nullptr);
  const cl_int code =
      clBuildProgram(program, 1, &device.id, build_options(device), nullptr, nullptr);
  if (code == CL_SUCCESS) return program;
  size_t size = 0;
  clGetProgramBuildInfo(program, device.id, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
  std::string log(size, '\0');
  clGetProgramBuildInfo(program, device.id, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
  clReleaseProgram(program);
  throw Failure{BG_FAILED,
                "clBuildProgram gave OpenCL error " + std::to_string(code) + "\n" + log.c_str()};
}

inline size_t group_size(const Device& device, cl_kernel kernel) {
  // A CPU runs a work group on one core, and the loops within a work item are already vectorised.
  if (device_info<cl_device_type>(device.id, CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU) return 1;
  size_t most_items = 1;
  check(clGetKernelWorkGroupInfo(kernel, device.id, CL_KERNEL_WORK_GROUP_SIZE, sizeof(most_items),
                                 &most_items, nullptr),
        "clGetKernelWorkGroupInfo");
  const auto widths = device_info<std::array<size_t, 16>>(device.id, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  return std::min({size_t{64}, most_items, widths[0]});
}

inline Kernel* new_kernel(const Device& device, const BgProgram& program) {
  if (program.needs_float64 &&
      !device_info<cl_device_fp_config>(device.id, CL_DEVICE_DOUBLE_FP_CONFIG)) {
    throw Failure{BG_DECLINED, "the device has no float64"};
  }
  const cl_program built = built_from_source(device, program.source);
  const cl_kernel handle = create("clCreateKernel", clCreateKernel, built, program.name);
  return new Kernel{handle, group_size(device, handle)};
}

inline cl_int enqueue_kernel(cl_command_queue queue, const BgLaunch& launch, cl_event* done) {
  Kernel& kernel = *static_cast<Kernel*>(launch.kernel);
  const std::lock_guard lock(kernel.mutex);
  const auto set = [&](cl_uint index, size_t nbytes, const void* value) {
    check(clSetKernelArg(kernel.handle, index, nbytes, value), "clSetKernelArg");
  };
  for (int32_t index = 0; index < launch.buffer_count; ++index) {
    set(index, sizeof(cl_mem), &launch.buffers[index]);
  }
  set(launch.buffer_count, launch.word_count * sizeof(int64_t), launch.words);
  const size_t items = (launch.items + kernel.group - 1) / kernel.group * kernel.group;
  return clEnqueueNDRangeKernel(queue, kernel.handle, 1, nullptr, &items, &kernel.group, 0, nullptr,
                                done);
}
