// The kernels of ways.yaml. They check nothing, and fill whatever results they are given.
#include <algorithm>

#include "device_kernels.h"
#include "queues.h"

namespace {

template <class T>
BgStatus negate(BgStream stream, const BgTensor* self, const BgTensor* out) {
  return defer(stream, [count = out->numel, to = elements<T>(out), from = elements<T>(self)] {
    std::transform(from, from + count, to, std::negate<T>());
  });
}

BgStatus take_rows(BgStream stream, const BgTensor* table, const BgTensor* index,
                   const BgTensor* out) {
  return defer(stream,
               [count = index->numel, width = out->numel / index->numel, to = elements<float>(out),
                from = elements<float>(table), rows = elements<int64_t>(index)] {
                 for (int64_t at = 0; at < count; ++at)
                   std::copy_n(from + rows[at] * width, width, to + at * width);
               });
}

}  // namespace

BgStatus tardy_arange(int32_t device, BgStream stream, BgScalar start, BgScalar end, BgScalar step,
                      const BgTensor* out) {
  if (out->ndim != 1) return BG_FAILED;
  return defer(stream, [=, count = out->numel, to = elements<float>(out)] {
    for (int64_t at = 0; at < count; ++at) to[at] = static_cast<float>(start.real + at * step.real);
  });
}

BgStatus tardy_max(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* out) {
  return defer(stream,
               [count = self->numel, to = elements<float>(out), from = elements<float>(self)] {
                 *to = *std::max_element(from, from + count);
               });
}

BgStatus tardy_index_select(int32_t device, BgStream stream, const BgTensor* self, int64_t dim,
                            const BgTensor* index, const BgTensor* out) {
  return dim == 0 ? take_rows(stream, self, index, out) : BG_DECLINED;
}

BgStatus tardy_embedding(int32_t device, BgStream stream, const BgTensor* weight,
                         const BgTensor* indices, int64_t padding_idx, bool scale_grad_by_freq,
                         bool sparse, const BgTensor* out) {
  return take_rows(stream, weight, indices, out);
}

BgStatus tardy_neg_short(int32_t device, BgStream stream, const BgTensor* self,
                         const BgTensor* out) {
  return out->numel > 4 ? BG_DECLINED : negate<float>(stream, self, out);
}

BgStatus tardy_neg_int(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* out) {
  return negate<int32_t>(stream, self, out);
}

BgStatus tardy_neg(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* out) {
  return negate<float>(stream, self, out);
}
