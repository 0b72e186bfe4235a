# Discrete Fourier transforms.
ops:
  _fft_c2c: {meta: none}
  _fft_r2c: {meta: none}
  _fft_c2r: {meta: none}
