# Resizing and grid sampling. uint8 has only the nearest modes, because for the others the CPU
# computes fixed-point weights in float64, which a device may lack.
schema_version: 1

ops:
  upsample_nearest1d: {launcher: {function: resizing.nearest, dtypes: [floating, uint8]}}
  upsample_nearest1d_backward: {launcher: {function: resizing.nearest_backward, dtypes: [floating]}}
  upsample_nearest2d: {launcher: {function: resizing.nearest, dtypes: [floating, uint8]}}
  upsample_nearest2d_backward: {launcher: {function: resizing.nearest_backward, dtypes: [floating]}}
  upsample_nearest3d: {launcher: {function: resizing.nearest, dtypes: [floating, uint8]}}
  upsample_nearest3d_backward: {launcher: {function: resizing.nearest_backward, dtypes: [floating]}}

  _upsample_nearest_exact1d:
    launcher: {function: resizing.nearest_exact, dtypes: [floating, uint8]}
  _upsample_nearest_exact1d_backward:
    launcher: {function: resizing.nearest_exact_backward, dtypes: [floating]}
  _upsample_nearest_exact2d:
    launcher: {function: resizing.nearest_exact, dtypes: [floating, uint8]}
  _upsample_nearest_exact2d_backward:
    launcher: {function: resizing.nearest_exact_backward, dtypes: [floating]}
  _upsample_nearest_exact3d:
    launcher: {function: resizing.nearest_exact, dtypes: [floating, uint8]}
  _upsample_nearest_exact3d_backward:
    launcher: {function: resizing.nearest_exact_backward, dtypes: [floating]}

  upsample_linear1d: {launcher: {function: resizing.linear, dtypes: [floating]}}
  upsample_linear1d_backward: {launcher: {function: resizing.linear_backward, dtypes: [floating]}}
  upsample_bilinear2d: {launcher: {function: resizing.linear, dtypes: [floating]}}
  upsample_bilinear2d_backward: {launcher: {function: resizing.linear_backward, dtypes: [floating]}}
  upsample_trilinear3d: {launcher: {function: resizing.linear, dtypes: [floating]}}
  upsample_trilinear3d_backward:
    launcher: {function: resizing.linear_backward, dtypes: [floating]}
  upsample_bicubic2d: {launcher: {function: resizing.cubic, dtypes: [floating]}}
  upsample_bicubic2d_backward: {launcher: {function: resizing.cubic_backward, dtypes: [floating]}}

  _upsample_bilinear2d_aa: {launcher: {function: resizing.linear_antialiased, dtypes: [floating]}}
  _upsample_bilinear2d_aa_backward:
    launcher: {function: resizing.linear_antialiased_backward, dtypes: [floating]}
  _upsample_bicubic2d_aa: {launcher: {function: resizing.cubic_antialiased, dtypes: [floating]}}
  _upsample_bicubic2d_aa_backward:
    launcher: {function: resizing.cubic_antialiased_backward, dtypes: [floating]}
  _upsample_lanczos2d_aa: {launcher: {function: resizing.lanczos_antialiased, dtypes: [floating]}}
  _upsample_lanczos2d_aa_backward:
    launcher: {function: resizing.lanczos_antialiased_backward, dtypes: [floating]}

  grid_sampler_2d: {launcher: {function: grid_sampling.forward, dtypes: [floating]}}
  grid_sampler_2d_backward: {launcher: {function: grid_sampling.backward, dtypes: [floating]}}
  grid_sampler_3d: {launcher: {function: grid_sampling.forward, dtypes: [floating]}}
  grid_sampler_3d_backward: {launcher: {function: grid_sampling.backward, dtypes: [floating]}}
