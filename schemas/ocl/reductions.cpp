// Sums, matrix products and losses. PyTorch has checked the shapes and the dimensions.
#include <utility>
#include <vector>

#include "device_kernels.h"
#include "launch.h"

namespace {

int64_t wrapped(int64_t dim, const BgTensor* tensor) {
  return dim < 0 ? dim + std::max<int64_t>(tensor->ndim, 1) : dim;
}

// Sums a term of `a` and `b` over the chosen dimensions, which `out` lacks or has with size 1.
BgStatus reduce(BgStream stream, const char* name, const std::vector<bool>& chosen, float divisor,
                const BgTensor* out, const BgTensor* a, const BgTensor* b = nullptr) {
  return guarded([&] {
    Operand result(out, a->ndim);
    std::vector<int64_t> kept, summed;
    for (int64_t dim = 0, out_dim = 0; dim < a->ndim; ++dim) {
      kept.push_back(chosen[dim] ? 1 : a->sizes[dim]);
      summed.push_back(chosen[dim] ? a->sizes[dim] : 1);
      result.view.strides[dim] = chosen[dim] ? 0 : out->strides[out_dim];
      out_dim += !chosen[dim] || out->ndim == a->ndim;
    }
    launch(stream, name, Grid(kept.data(), a->ndim), Grid(summed.data(), a->ndim), divisor, result,
           a, b);
  });
}

// For one matrix or a batch. A factor of 0 drops its term, even if that holds NaN.
BgStatus matmul(BgStream stream, const BgTensor* out, const BgTensor* a, const BgTensor* b,
                BgScalar alpha = {BG_INT64, 1, 0, 1}, const BgTensor* bias = nullptr,
                BgScalar beta = {}) {
  return guarded([&] {
    const int64_t last = out->ndim - 1;
    Operand rows(a, out->ndim), columns(b, out->ndim);
    const cl_long depth = alpha.real == 0 ? 0 : a->sizes[last];
    const cl_long a_step = std::exchange(rows.view.strides[last], 0);
    const cl_long b_step = std::exchange(columns.view.strides[last - 1], 0);
    launch(stream, "matmul", Grid(out), depth, a_step, b_step, as_float(alpha), as_float(beta), out,
           rows, columns, beta.real == 0 ? nullptr : bias);
  });
}

// Launches a work item for each row of contiguous tensors along `dim`.
template <class... Tensors>
BgStatus along(int64_t dim, BgStream stream, const char* name, const BgTensor* out,
               Tensors... inputs) {
  dim = wrapped(dim, out);
  const cl_long size = out->ndim ? out->sizes[dim] : 1;
  cl_long step = 1;
  for (int64_t later = dim + 1; later < out->ndim; ++later) step *= out->sizes[later];
  return guarded([&] { launch(stream, name, {out->numel / size}, size, step, out, inputs...); });
}

bool same_shape(const BgTensor* a, const BgTensor* b) {
  return std::equal(a->sizes, a->sizes + a->ndim, b->sizes, b->sizes + b->ndim);
}

bool broadcasts_to(const BgTensor* a, const BgTensor* b) {
  return a->ndim <= b->ndim &&
         std::equal(a->sizes, a->sizes + a->ndim, b->sizes + b->ndim - a->ndim,
                    [](int64_t size, int64_t wanted) { return size == 1 || size == wanted; });
}

}  // namespace

BgStatus ocl_sum(int32_t device, BgStream stream, const BgTensor* self, const BgInts* dim,
                 bool keepdim, const BgDType* dtype, const BgTensor* out) {
  const bool over_all = !dim || dim->count == 0;
  std::vector<bool> chosen(self->ndim + 1, over_all);
  for (int64_t i = 0; !over_all && i < dim->count; ++i) chosen[wrapped(dim->items[i], self)] = true;
  return reduce(stream, "sum", chosen, 1, out, self);
}

BgStatus ocl_mse_loss(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* target,
                      int64_t reduction, const BgTensor* out) {
  if (!same_shape(self, target)) return BG_DECLINED;
  return reduce(stream, "squared_error", std::vector<bool>(self->ndim, reduction != kNone),
                reduction == kMean ? self->numel : 1, out, self, target);
}

BgStatus ocl_mm(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* mat2,
                const BgTensor* out) {
  return matmul(stream, out, self, mat2);
}

BgStatus ocl_addmm(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* mat1,
                   const BgTensor* mat2, BgScalar beta, BgScalar alpha, const BgTensor* out) {
  // PyTorch's shape function leaves this check to the kernel.
  if (!broadcasts_to(self, out)) return BG_DECLINED;
  return matmul(stream, out, mat1, mat2, alpha, self, beta);
}

BgStatus ocl_log_softmax(int32_t device, BgStream stream, const BgTensor* self, int64_t dim,
                         bool half_to_float, const BgTensor* out) {
  return half_to_float ? BG_DECLINED : along(dim, stream, "log_softmax", out, self);
}

BgStatus ocl_log_softmax_backward(int32_t device, BgStream stream, const BgTensor* grad_output,
                                  const BgTensor* output, int64_t dim, BgDType input_dtype,
                                  const BgTensor* out) {
  if (!same_shape(grad_output, output)) return BG_DECLINED;
  return along(dim, stream, "log_softmax_backward", out, grad_output, output);
}

BgStatus ocl_nll_loss(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* target,
                      const BgTensor* weight, int64_t reduction, int64_t ignore_index,
                      const BgTensor* output, const BgTensor* total_weight) {
  if (self->numel == 0) return BG_DECLINED;
  const cl_long classes = self->sizes[self->ndim - 1];
  const cl_long rows = self->numel / classes / output->numel;
  return guarded([&] {
    launch(stream, "nll_loss", {output->numel}, rows, classes, ignore_index,
           cl_int{reduction == kMean}, cl_int{output->ndim == 0}, as_stream(stream).fault, output,
           total_weight, self, target, weight);
    as_stream(stream).may_have_fault = true;
  });
}

BgStatus ocl_nll_loss_backward(int32_t device, BgStream stream, const BgTensor* grad_output,
                               const BgTensor* self, const BgTensor* target, const BgTensor* weight,
                               int64_t reduction, int64_t ignore_index,
                               const BgTensor* total_weight, const BgTensor* out) {
  const cl_long classes = self->sizes[self->ndim - 1];
  if (target->numel != self->numel / classes) return BG_DECLINED;
  return guarded([&] {
    launch(stream, "nll_loss_backward", {out->numel}, classes, ignore_index,
           cl_int{reduction == kMean}, cl_int{grad_output->numel == 1}, as_stream(stream).fault,
           out, grad_output, total_weight, target, weight);
    as_stream(stream).may_have_fault = true;
  });
}
