// A hand-written kernel, which is tried before the generated one. The driver builds and queues it.
#include <map>
#include <mutex>

#include "device_kernels.h"

namespace {

constexpr int64_t kRun = 4096;
constexpr const char* kSource = R"(
typedef struct { long count, run, out_offset, self_offset; } Words;

kernel void relu(global float* out, global const float* self, Words words) {
  out += words.out_offset;
  self += words.self_offset;
  long i = get_global_id(0) * words.run;
  const long end = min(i + words.run, words.count);
  for (; i + 8 <= end; i += 8) {
    const float8 x = vload8(0, self + i);
    vstore8(x < 0 ? 0 : x, 0, out + i);
  }
  for (; i < end; ++i) out[i] = self[i] < 0 ? 0 : self[i];
})";

bool is_contiguous(const BgTensor* tensor) {
  for (int64_t dim = tensor->ndim - 1, step = 1; dim >= 0; step *= tensor->sizes[dim--]) {
    if (tensor->sizes[dim] > 1 && tensor->strides[dim] != step) return false;
  }
  return true;
}

BgStatus find_kernel(int32_t device, BgKernel* kernel) {
  static std::mutex mutex;
  static std::map<int32_t, BgKernel> kernels;
  const std::lock_guard lock(mutex);
  const BgProgram program{.name = "relu", .source = kSource, .path = "", .needs_float64 = false};
  BgKernel& kept = kernels[device];
  const BgStatus status = kept ? BG_OK : bg_driver()->compile(device, &program, &kept);
  *kernel = kept;
  return status;
}

}  // namespace

BgStatus ocl_relu(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* out) {
  // The generated kernel takes what this one declines.
  if (!is_contiguous(self) || !is_contiguous(out)) return BG_DECLINED;
  BgKernel kernel = nullptr;
  if (const BgStatus status = find_kernel(device, &kernel)) return status;
  const BgMemory buffers[] = {out->memory, self->memory};
  const int64_t words[] = {out->numel, kRun, static_cast<int64_t>(out->offset / sizeof(float)),
                           static_cast<int64_t>(self->offset / sizeof(float))};
  const BgLaunch launch{kernel, (out->numel + kRun - 1) / kRun, buffers, 2, 4, words};
  return bg_driver()->launch(device, stream, &launch);
}
