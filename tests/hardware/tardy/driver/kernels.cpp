// Kernels that rely on all that their entries promise, so that a broken promise gives wrong values.
#include <algorithm>
#include <sstream>

#include "device_kernels.h"
#include "queues.h"

namespace {

std::string last_description;

template <class Compute>
BgStatus elementwise(BgStream stream, const BgTensor* out, const BgTensor* a, const BgTensor* b,
                     Compute compute) {
  return defer(stream, [=, count = out->numel, to = elements<float>(out), x = elements<float>(a),
                        y = elements<float>(b)] {
    for (int64_t index = 0; index < count; ++index) to[index] = compute(x[index], y[index]);
  });
}

template <class List>
std::string listed(List list) {
  std::ostringstream text;
  for (int64_t index = 0; index < list.count; ++index)
    text << (index ? "," : "") << list.items[index];
  return "[" + text.str() + "]";
}

}  // namespace

extern "C" BG_EXPORT const char* description() {
  return last_description.c_str();
}

BgStatus tardy_add(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* other,
                   BgScalar alpha, const BgTensor* out) {
  if (alpha.real == 13) return BG_DECLINED;
  const float factor = static_cast<float>(alpha.real);
  return elementwise(stream, out, self, other, [=](float a, float b) { return a + factor * b; });
}

// Its entry also lists float16, for which it only declines.
BgStatus tardy_mul(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* other,
                   const BgTensor* out) {
  if (out->dtype != BG_FLOAT32) return BG_DECLINED;
  return elementwise(stream, out, self, other, std::multiplies<float>());
}

// Wrong if the result is the input's own memory.
BgStatus tardy_cumsum(int32_t device, BgStream stream, const BgTensor* self, int64_t dim,
                      const BgDType* dtype, const BgTensor* out) {
  if (self->ndim != 1) return BG_DECLINED;
  return defer(stream, [count = out->numel, to = elements<float>(out), x = elements<float>(self)] {
    std::fill_n(to, count, 0);
    for (int64_t index = 0; index < count; ++index)
      to[index] = x[index] + (index ? to[index - 1] : 0);
  });
}

BgStatus tardy_accumulate(int32_t device, BgStream stream, const BgTensor* total, BgTensors terms) {
  for (int64_t index = 0; index < terms.count; ++index) {
    if (terms.items[index]->numel != total->numel) {
      error_text = "the terms differ in size";
      return BG_FAILED;
    }
    elementwise(stream, total, total, terms.items[index], std::plus<float>());
  }
  return BG_OK;
}

BgStatus tardy_square(int32_t device, BgStream stream, const BgTensor* x, const BgTensor* out) {
  return elementwise(stream, out, x, x, std::multiplies<float>());
}

BgStatus tardy_describe(int32_t device, BgStream stream, const BgTensor* x, const BgTensor* absent,
                        int64_t register_, const double* ratio, bool flag, BgScalar number,
                        BgInts sizes, const BgFloats* scales, BgInts mask, const char* mode,
                        const BgDType* dtype, uint64_t generator) {
  std::ostringstream text;
  text << "device=" << device << " x=" << listed(BgInts{x->sizes, x->ndim})
       << listed(BgInts{x->strides, x->ndim}) << "+" << x->offset << ":" << x->dtype
       << " absent=" << !absent << " register=" << register_ << " ratio=" << (ratio ? *ratio : -1)
       << " flag=" << flag << " number=" << number.dtype << ":" << number.real << ":" << number.imag
       << ":" << number.integer << " sizes=" << listed(sizes)
       << " scales=" << (scales ? listed(*scales) : "null") << " mask=" << listed(mask)
       << " mode=" << (mode ? mode : "null") << " dtype=" << (dtype ? *dtype : -1)
       << " seed=" << generator;
  last_description = text.str();
  return BG_OK;
}
