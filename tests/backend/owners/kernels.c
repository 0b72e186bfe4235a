#include "device_kernels.h"

// The skeleton driver's handles are host pointers.
static double* elements(const BgTensor* tensor) {
  return (double*)((char*)tensor->memory + tensor->offset);
}

BgStatus add_1_and_10(int32_t device, BgStream stream, const BgTensor* a, const BgTensor* b) {
  for (int64_t i = 0; i < a->numel; ++i) elements(a)[i] += 1;
  for (int64_t i = 0; i < b->numel; ++i) elements(b)[i] += 10;
  return BG_OK;
}

BgStatus own_abs(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* out) {
  for (int64_t i = 0; i < out->numel; ++i) elements(out)[i] = __builtin_fabs(elements(self)[i]);
  return BG_OK;
}
