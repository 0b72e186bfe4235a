// The dtypes that the device has, and the narrowing of int64 to int32.
#pragma once

#include <ATen/core/Tensor.h>

#include "backend.h"

namespace bridge {

inline bool is_narrowed(at::ScalarType dtype) {
  return dtype == at::kLong && backend().narrows_int64;
}

// The dtype that the driver and device kernels see for a tensor of `dtype`.
inline at::ScalarType stored_dtype(at::ScalarType dtype) {
  return is_narrowed(dtype) ? at::kInt : dtype;
}

inline bool device_has(at::ScalarType dtype) {
  return !backend().refuses_other_dtypes || std::ranges::count(backend().dtypes, dtype);
}

[[noreturn]] void refuse_dtype(at::ScalarType dtype);

// Raises the error for viewing narrowed int64 memory as another dtype, or the reverse.
[[noreturn]] void refuse_reinterpretation();

inline void check_device_has(at::ScalarType dtype) {
  if (!device_has(dtype)) refuse_dtype(dtype);
}

// Counts this thread's refusals of a dtype. A caller compares it before and after a failed call, to
// tell such a refusal from any other error.
inline thread_local uint64_t dtype_refusals = 0;

// PyTorch's Python operators turn a TypeError into NotImplemented, and `==` would then return
// False. So a refusal is raised as a RuntimeError while this is set, which is during pointwise
// operators.
inline thread_local bool may_serve_python_operator = false;

// The dtype to allocate when `wanted` is requested. It is `wanted`, except for a few callers inside
// PyTorch that ask for a floating dtype that the device lacks, and get float32.
at::ScalarType granted_dtype(at::ScalarType wanted);

// Raises if a host value that is about to be stored as narrowed int64 does not fit in int32.
void check_fits_int32(const at::Scalar& value);
void check_fits_int32(const at::Tensor& host);

}  // namespace bridge
