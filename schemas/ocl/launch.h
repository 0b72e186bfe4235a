// Queuing a kernel of program.cl, with a work item for each element of a grid.
#pragma once

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "opencl.h"

constexpr int kMostDims = 8;

// The `reduction` of PyTorch's losses.
enum Reduction { kNone, kMean, kSum };

// PyTorch refuses a number that float cannot hold. Declining leaves the error to the next kernel.
inline float as_float(BgScalar value) {
  if (value.imag != 0 || (std::isfinite(value.real) && std::abs(value.real) > FLT_MAX)) {
    throw Failure{BG_DECLINED, "not a float"};
  }
  return static_cast<float>(value.real);
}

// Grid and View are laid out as in program.cl.
struct Grid {
  Grid(std::initializer_list<int64_t> all) : Grid(all.begin(), all.size()) {}
  explicit Grid(const BgTensor* like) : Grid(like->sizes, like->ndim) {}
  Grid(const int64_t* all, int64_t ndim) : ndim(ndim) {
    if (ndim > kMostDims) throw Failure{BG_DECLINED, "too many dimensions"};
    std::copy_n(all, ndim, sizes);
    for (int64_t dim = 0; dim < ndim; ++dim) count *= sizes[dim];
  }
  cl_long count = 1;
  cl_long ndim;
  cl_long sizes[kMostDims] = {};
};

struct View {
  cl_long offset = 0;
  cl_long strides[kMostDims] = {};
};

struct Operand {
  // Broadcasts the tensor to `ndim` dimensions. One that is absent or empty is a null buffer.
  Operand(const BgTensor* tensor, int64_t ndim) {
    if (!tensor) return;
    if (ndim > kMostDims) throw Failure{BG_DECLINED, "too many dimensions"};
    buffer = static_cast<cl_mem>(tensor->memory);
    view.offset = tensor->offset / tensor->itemsize;
    for (int64_t back = 1; back <= std::min(ndim, tensor->ndim); ++back) {
      const int64_t dim = tensor->ndim - back;
      view.strides[ndim - back] = tensor->sizes[dim] == 1 ? 0 : tensor->strides[dim];
    }
  }
  cl_mem buffer = nullptr;
  View view;
};

inline cl_program program_of(Device& device) {
  static const char* source =
#include "program.cl"
      ;
  const std::lock_guard lock(device.mutex);
  if (device.program) return device.program;
  const cl_program program = create("clCreateProgramWithSource", clCreateProgramWithSource,
                                    device.context, 1, &source, nullptr);
  // Unless it is asked, and is able, a device may be 3 units off in the last place.
  const auto abilities = device_info<cl_device_fp_config>(device.id, CL_DEVICE_SINGLE_FP_CONFIG);
  const char* options = abilities & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
                            ? "-cl-fp32-correctly-rounded-divide-sqrt"
                            : "";
  if (clBuildProgram(program, 1, &device.id, options, nullptr, nullptr) != CL_SUCCESS) {
    std::string log(1 << 16, '\0');
    clGetProgramBuildInfo(program, device.id, CL_PROGRAM_BUILD_LOG, log.size(), log.data(),
                          nullptr);
    clReleaseProgram(program);
    throw Failure{BG_FAILED, "program.cl does not compile:\n" + log};
  }
  return device.program = program;
}

inline Kernel new_kernel(Device& device, const char* name) {
  const cl_kernel handle = create(name, clCreateKernel, program_of(device), name);
  size_t most_items = 1;
  check(clGetKernelWorkGroupInfo(handle, device.id, CL_KERNEL_WORK_GROUP_SIZE, sizeof(most_items),
                                 &most_items, nullptr),
        "clGetKernelWorkGroupInfo");
  const auto widths = device_info<std::array<size_t, 16>>(device.id, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  // The same for every launch, because PoCL compiles a kernel again for each size of group.
  return {handle, std::min({size_t{64}, most_items, widths[0]})};
}

struct ArgumentList {
  template <class Value>
  void add(const Value& value) {
    check(clSetKernelArg(kernel, next++, sizeof(value), &value), "clSetKernelArg");
  }
  void add(const Operand& operand) {
    add(operand.buffer);
    add(operand.view);
  }
  void add(const BgTensor* tensor) { add(Operand(tensor, ndim)); }

  cl_kernel kernel;
  int64_t ndim;
  cl_uint next = 0;
};

template <class... Arguments>
void launch(BgStream handle, const char* name, const Grid& grid, const Arguments&... arguments) {
  if (grid.count == 0) return;
  Stream& stream = as_stream(handle);
  stream.enqueue(name, [&](cl_event* done) {
    Kernel& kernel = stream.kernels[name];
    if (!kernel.handle) kernel = new_kernel(stream.device, name);
    ArgumentList list{kernel.handle, grid.ndim};
    list.add(grid);
    (list.add(arguments), ...);
    const size_t items = (grid.count + kernel.group - 1) / kernel.group * kernel.group;
    return clEnqueueNDRangeKernel(stream.queue, kernel.handle, 1, nullptr, &items, &kernel.group, 0,
                                  nullptr, done);
  });
}
