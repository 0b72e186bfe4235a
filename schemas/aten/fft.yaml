# Discrete Fourier transforms.
ops:
  # Signals come in ever new lengths, and PyTorch's meta functions are slow for each.
  _fft_c2c: {meta: fft.complex_to_complex}
  _fft_r2c: {meta: fft.real_to_complex}
  _fft_c2r: {meta: fft.complex_to_real}
