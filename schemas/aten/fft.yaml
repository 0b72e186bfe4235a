# Discrete Fourier transforms.
ops:
  # Signal lengths vary from call to call, and PyTorch's meta functions are slow for each new shape.
  _fft_c2c: {meta: fft.complex_to_complex}
  _fft_r2c: {meta: fft.real_to_complex}
  _fft_c2r: {meta: fft.complex_to_real}
