# Where the reference device differs from the CPU. docs/chip/conformance.md describes the format.

# The device follows FakeTensor's prediction for an accelerator, on which torch.compile relies.

- op: [native_batch_norm, _native_batch_norm_legit]
  dtype: [float32, float64]
  check: [forward, strided, layout, stress]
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

- op: [linalg.lstsq, linalg.lstsq.grad_oriented]
  dtype: float32
  check: stress
  message: *strides_only
  reason: *lapack_buffer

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
  check: [gradient, stress]
  status: wrong
  sometimes: true
  message: &gradient_differs [gradient of tensor 0 differs, gradient of tensor 1 differs]
  reason:
    PyTorch's formula is ill-conditioned for a few samples. The rounding of its float32 products,
    which depends on the processor, moves the device's gradient by up to 2e-4 of its value.

# The stress check, where the CPU is at fault.

- op: nn.functional.embedding_bag
  check: stress
  message: [with a gradient, offsets have to start at 0]
  reason:
    With scale_grad_by_freq the CPU divides a row's gradient by another row's count, unlike its own
    `embedding`. It also accepts offsets that the device refuses.

- op: lu_unpack
  check: stress
  message: Expected LU_pivots to have shape
  reason: The CPU accepts more pivots than the matrix has, and the device refuses them.

- op: [polygamma.*, special.polygamma.*, special.zeta]
  check: stress
  message: &infinities with infinities
  reason: At infinity the device gives the function's limit, and the CPU gives NaN.

- op: [var_mean, std_mean]
  check: stress
  message: *infinities
  reason: The mean of values with one infinity is infinite. The CPU's running mean makes it NaN.

- op: [native_group_norm, nn.functional.group_norm, nn.functional.instance_norm]
  check: stress
  message: *infinities
  reason:
    An infinite weight gives an infinite result. The CPU multiplies the input and the mean by it
    before it subtracts them, which gives NaN.

# The stress check, where PyTorch does not define the result.

- op:
    - special.chebyshev_polynomial_[uw]
    - special.shifted_chebyshev_polynomial_[tuw]
    - special.laguerre_polynomial_l
    - special.legendre_polynomial_p
  check: stress
  message: [&nan with NaN, *infinities]
  reason: The CPU casts a degree that is not finite to an integer, which C++ leaves undefined.

- op: [mode, unique]
  check: stress
  message: *nan
  reason: The CPU sorts with `<`, which gives NaN no place. The device puts it last.

- op: nn.functional.scaled_dot_product_attention
  check: stress
  message: [*nan, *infinities]
  reason:
    Where a score is infinite or NaN, the device gives NaN for some rows that the CPU's fused kernel
    makes zero, and a causal mask hides a score that the CPU's composite turns into NaN.

# The stress check: rounding.

- op: [qr, linalg.qr]
  check: stress
  status: wrong
  sometimes: true
  message: *gradient_differs
  reason: PyTorch's formula for the gradient is ill-conditioned for one of the grown samples.

- op: cholesky_solve
  check: stress
  status: wrong
  sometimes: true
  message: grown to 1031
  reason:
    One of the grown factors is so near to singular that no digit of its float32 gradient is right,
    on the CPU either. The generated kernels' can then lie too far from the CPU's.

- op: nn.functional.linear_cross_entropy.chunked_none
  check: stress
  status: wrong
  sometimes: true
  message: values plus 1024
  reason:
    With 1024 added, the loss is a difference of logits near 8e6, which float32 holds to within 1.
