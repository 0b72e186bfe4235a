#include "device_kernels.h"

static float* values(const BgTensor* tensor) {
  return (float*)((char*)tensor->memory + tensor->offset);
}

BgStatus acme_neg(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* out) {
  for (int64_t i = 0; i < out->numel; ++i) values(out)[i] = -values(self)[i];
  return BG_OK;
}

// It reads each of the header's kinds of struct, so a change in their layout gives wrong values.
BgStatus acme_affine(int32_t device, BgStream stream, const BgTensor* x, double scale,
                     BgScalar shift, BgInts more, const BgTensor* out) {
  if (x->dtype != BG_FLOAT32 || x->ndim != 1 || x->strides[0] != 1) return BG_FAILED;
  for (int64_t i = 0; i < x->sizes[0]; ++i) {
    values(out)[i] = scale * values(x)[i] + shift.real + more.items[more.count - 1];
  }
  return BG_OK;
}
