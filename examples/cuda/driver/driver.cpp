// A driver on CUDA's runtime, 12.8 or later. It has no streams, so each call waits for its work.
#include "driver.h"

#include <cuda_runtime_api.h>

#include <vector>

#include "nvcc.h"

namespace {

constexpr unsigned kBlock = 128;
thread_local std::string error_text;

BgStatus status_of(cudaError_t code) {
  if (code == cudaSuccess) return BG_OK;
  error_text = cudaGetErrorString(code);
  return code == cudaErrorMemoryAllocation ? BG_OUT_OF_MEMORY : BG_FAILED;
}

#define CHECK(call) \
  if (const BgStatus status = status_of(call)) return status

BgStatus device_count(int32_t* count) {
  if (cudaGetDeviceCount(count) != cudaSuccess) *count = 0;
  return BG_OK;
}

BgStatus allocate(int32_t device, size_t nbytes, BgMemory* memory) {
  CHECK(cudaSetDevice(device));
  return status_of(cudaMalloc(memory, nbytes));
}

BgStatus release(int32_t device, BgMemory memory) {
  return status_of(cudaFree(memory));
}

BgStatus copy(int32_t device, const BgCopy* request, BgStream stream) {
  CHECK(cudaSetDevice(device));
  CHECK(cudaMemcpy(static_cast<char*>(request->destination) + request->destination_offset,
                   static_cast<char*>(request->source) + request->source_offset, request->nbytes,
                   cudaMemcpyDefault));
  return status_of(cudaDeviceSynchronize());
}

BgStatus compile(int32_t device, const BgProgram* program, BgKernel* kernel) {
  cudaDeviceProp properties;
  CHECK(cudaGetDeviceProperties(&properties, device));
  const std::string architecture = "sm_" + std::to_string(10 * properties.major + properties.minor);
  const std::string cubin = program->path + ("." + architecture);
  if (access(cubin.c_str(), R_OK) != 0) {
    error_text = build_cubin(program->source, architecture, cubin);
    if (!error_text.empty()) return BG_FAILED;
  }
  cudaLibrary_t library;
  CHECK(cudaLibraryLoadFromFile(&library, cubin.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  cudaKernel_t found;
  CHECK(cudaLibraryGetKernel(&found, library, program->name));
  *kernel = found;
  return BG_OK;
}

BgStatus launch(int32_t device, BgStream stream, const BgLaunch* request) {
  std::vector<void*> arguments;
  for (int32_t index = 0; index < request->buffer_count; ++index) {
    arguments.push_back(const_cast<BgMemory*>(&request->buffers[index]));
  }
  arguments.push_back(const_cast<int64_t*>(request->words));
  const dim3 blocks((request->items + kBlock - 1) / kBlock);
  CHECK(cudaSetDevice(device));
  CHECK(cudaLaunchKernel(request->kernel, blocks, dim3(kBlock), arguments.data(), 0, nullptr));
  return status_of(cudaDeviceSynchronize());
}

}  // namespace

const BgDriver* bg_driver() {
  static BgDriver driver;
  driver.size = sizeof(BgDriver);
  driver.version = BG_DRIVER_VERSION;
  driver.allocate = allocate;
  driver.free = release;
  driver.copy = copy;
  driver.last_error = [] { return error_text.c_str(); };
  driver.device_count = device_count;
  driver.compile = compile;
  driver.launch = launch;
  return &driver;
}
