// Copies and pointwise operators. The runtime has promoted and broadcast the operands.
#include "device_kernels.h"
#include "launch.h"

namespace {

BgStatus pointwise(BgStream stream, const char* name, BgScalar s, const BgTensor* out,
                   const BgTensor* a = nullptr, const BgTensor* b = nullptr,
                   const BgTensor* c = nullptr) {
  return guarded([&] { launch(stream, name, Grid(out), as_float(s), out, a, b, c); });
}

BgScalar number(double value) {
  return {BG_FLOAT64, value, 0, 0};
}

const char* copy_kernel(const BgTensor* to, const BgTensor* from) {
  if (to->dtype == from->dtype) {
    if (to->dtype == BG_BOOL) return "copy_bool";
    if (to->itemsize == 1) return "copy_1";
    if (to->itemsize == 2) return "copy_2";
    if (to->itemsize == 4) return "copy_4";
    if (to->itemsize == 8) return "copy_8";
  } else if (to->dtype == BG_FLOAT32) {
    if (from->dtype == BG_BOOL) return "bool_to_float";
    if (from->dtype == BG_UINT8) return "uchar_to_float";
    if (from->dtype == BG_INT64) return "long_to_float";
  }
  return nullptr;
}

}  // namespace

BgStatus copy_tensor(int32_t device, BgStream stream, const BgTensor* to, const BgTensor* from) {
  const char* name = copy_kernel(to, from);
  return name ? guarded([&] { launch(stream, name, Grid(to), to, from); }) : BG_DECLINED;
}

BgStatus ocl_fill(int32_t device, BgStream stream, const BgTensor* self, BgScalar value,
                  const BgTensor* out) {
  return pointwise(stream, "fill", value, out);
}

BgStatus ocl_zero(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* out) {
  return pointwise(stream, "fill", number(0), out);
}

BgStatus ocl_add(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* other,
                 BgScalar alpha, const BgTensor* out) {
  return pointwise(stream, "add", alpha, out, self, other);
}

BgStatus ocl_sub(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* other,
                 BgScalar alpha, const BgTensor* out) {
  alpha.real = -alpha.real;
  return pointwise(stream, "add", alpha, out, self, other);
}

BgStatus ocl_mul(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* other,
                 const BgTensor* out) {
  return pointwise(stream, "multiply", {}, out, self, other);
}

BgStatus ocl_div(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* other,
                 const BgTensor* out) {
  return pointwise(stream, "divide", {}, out, self, other);
}

BgStatus ocl_sqrt(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* out) {
  return pointwise(stream, "square_root", {}, out, self);
}

BgStatus ocl_addcmul(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* tensor1,
                     const BgTensor* tensor2, BgScalar value, const BgTensor* out) {
  return pointwise(stream, "addcmul", value, out, self, tensor1, tensor2);
}

BgStatus ocl_addcdiv(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* tensor1,
                     const BgTensor* tensor2, BgScalar value, const BgTensor* out) {
  return pointwise(stream, "addcdiv", value, out, self, tensor1, tensor2);
}

BgStatus ocl_lerp(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* end,
                  BgScalar weight, const BgTensor* out) {
  return pointwise(stream, "interpolate", weight, out, self, end);
}

BgStatus ocl_relu(int32_t device, BgStream stream, const BgTensor* self, const BgTensor* out) {
  return pointwise(stream, "relu", {}, out, self);
}

BgStatus ocl_threshold_backward(int32_t device, BgStream stream, const BgTensor* grad_output,
                                const BgTensor* self, BgScalar threshold, const BgTensor* out) {
  return pointwise(stream, "threshold_backward", threshold, out, grad_output, self);
}

BgStatus ocl_mse_loss_backward(int32_t device, BgStream stream, const BgTensor* grad_output,
                               const BgTensor* self, const BgTensor* target, int64_t reduction,
                               const BgTensor* out) {
  const double scale = reduction == kMean ? 2.0 / self->numel : 2.0;
  return pointwise(stream, "mse_backward", number(scale), out, grad_output, self, target);
}
