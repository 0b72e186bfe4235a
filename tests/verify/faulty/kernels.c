#include <string.h>

#include "device_kernels.h"

// The skeleton driver's handles are host pointers, though it does not tell the bridge so.
static float* elements(const BgTensor* tensor) {
  return (float*)((char*)tensor->memory + tensor->offset);
}

BgStatus relu_ignoring_the_offset(int32_t device, BgStream stream, const BgTensor* self,
                                  const BgTensor* out) {
  const float* x = self->memory;
  for (int64_t i = 0; i < out->numel; ++i) elements(out)[i] = x[i] > 0 ? x[i] : 0;
  return BG_OK;
}

BgStatus reciprocal_spoiling_its_input(int32_t device, BgStream stream, const BgTensor* self,
                                       const BgTensor* out) {
  for (int64_t i = 0; i < out->numel; ++i) {
    elements(out)[i] = elements(self)[i] = 1 / elements(self)[i];
  }
  return BG_OK;
}

BgStatus copy_writing_zeros(int32_t device, BgStream stream, const BgTensor* destination,
                            const BgTensor* source) {
  if (destination->dtype != BG_INT16) return BG_DECLINED;
  memset(elements(destination), 0, destination->numel * sizeof(int16_t));
  return BG_OK;
}
