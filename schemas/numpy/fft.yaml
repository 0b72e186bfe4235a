# Discrete Fourier transforms.
schema_version: 1

ops:
  _fft_c2c:
    kernel: fft.complex_to_complex
    dtypes: [complex64, complex128]
    output: &as_returned {memory_format: torch.preserve_format}
  _fft_r2c: {kernel: fft.real_to_complex, dtypes: [float32, float64], output: *as_returned}
  _fft_c2r: {kernel: fft.complex_to_real, dtypes: [complex64, complex128], output: *as_returned}
