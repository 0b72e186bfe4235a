# Where the reference device differs from the CPU. docs/conformance.md describes the format.

# The device follows FakeTensor's prediction for an accelerator, on which torch.compile relies.

- op: [native_batch_norm, _native_batch_norm_legit]
  dtype: [float32, float64]
  check: [forward, strided, layout]
  message: result 1 has shape
  reason: &evaluation_statistics
    In evaluation mode the saved statistics have one element per channel, as on CUDA. The CPU's
    are empty.

- op: native_batch_norm
  dtype: float32
  check: out
  message: result 1 has shape
  reason: *evaluation_statistics

- op: [native_layer_norm, native_batch_norm, _native_batch_norm_legit, _batch_norm_with_update]
  dtype: [float16, bfloat16]
  check: forward
  message: result 1 has dtype float32
  reason: The saved statistics are float32, as on CUDA. The CPU's have the input's dtype.

- op: [nn.functional.conv2d, nn.functional.conv_transpose2d, nn.functional.conv_transpose3d]
  dtype: float32
  check: layout
  message: &strides_only its values are right
  reason:
    The result is contiguous for channels-last operands too, which is what FakeTensor predicts for
    convolution_overrideable.

# Other strides.

- op: [linalg.lstsq, linalg.lstsq.grad_oriented]
  dtype: [float32, float64, complex64]
  check: [forward, strided, layout]
  message: *strides_only
  reason: &lapack_buffer
    With more rows than columns, the CPU's solution is a slice of LAPACK's larger buffer. The
    device's is dense, in the same order.

- op: linalg.lstsq
  dtype: float32
  check: out
  message: *strides_only
  reason: *lapack_buffer

- op: [cholesky, fft.fft, "fft.fft[2n]", "fft.ifft[2n]", "fft.ihfft[2n]", "fft.[hr]fft*", "fft.irfft*"]
  dtype: float32
  check: out
  message: *strides_only
  reason: An empty out= gets the strides of the functional form. On the CPU it becomes contiguous.

# Exception types.

- op: arange
  check: errors
  message: the CPU raises ValueError
  reason: A kernel's ValueError reaches the caller as a RuntimeError.

- op: narrow_copy
  check: errors
  message: raised IndexError
  reason: For a bad dimension PyTorch's composite raises IndexError, and its CPU kernel RuntimeError.

# Forms that run on the CPU.

- op: [narrow_copy, _native_batch_norm_legit]
  check: out
  status: fallback
  reason: The operator's schema entry does not register its out= form.

# Rounding.

- op: [nn.functional.linear_cross_entropy.chunked, nn.functional.linear_cross_entropy.chunked_none]
  dtype: [float16, bfloat16]
  check: forward
  message: result differs
  reason:
    PyTorch's composite chooses its accuracy by device type, and accumulates more exactly on the CPU
    than on any accelerator.

- op: linalg.householder_product
  dtype: float32
  check: gradient
  rtol: 1e-4
  reason:
    PyTorch's formula is ill-conditioned for one sample, where the CPU's own float32 gradient is off
    by 1e-4 of its value.

- op: [linalg.lstsq, linalg.lstsq.grad_oriented, linalg.matrix_power]
  dtype: float32
  check: gradient
  rtol: 1e-5
  reason:
    PyTorch's formula is a chain of float32 matrix products, which OpenBLAS and MKL round
    differently.

- op: _foreach_mm
  dtype: [float32, complex64]
  atol: 5e-5
  reason: OpenBLAS and MKL add up 16 terms of up to 81 in another order.

- op: grid_sampler_3d
  dtype: float32
  check: gradient
  atol: 5e-5
  reason:
    The coordinates are rounded to float32, as on the CPU but in another order. That moves 3 of the
    79,200 elements of one grid's gradient by up to 2e-5.
