# Padding, shuffling, resizing and grid sampling.
schema_version: 1

ops:
  reflection_pad1d:
    kernel: padding.reflection_pad
    dtypes: [floating, integer, complex]
    widen: false
  reflection_pad1d_backward: {kernel: padding.reflection_pad_backward, dtypes: [floating, complex]}
  reflection_pad2d:
    kernel: padding.reflection_pad
    dtypes: [floating, integer, complex]
    widen: false
  reflection_pad2d_backward: {kernel: padding.reflection_pad_backward, dtypes: [floating, complex]}
  reflection_pad3d:
    kernel: padding.reflection_pad
    dtypes: [floating, integer, complex]
    widen: false
  reflection_pad3d_backward: {kernel: padding.reflection_pad_backward, dtypes: [floating, complex]}
  replication_pad1d:
    kernel: padding.replication_pad
    dtypes: [floating, integer, complex]
    widen: false
  replication_pad1d_backward:
    kernel: padding.replication_pad_backward
    dtypes: [floating, complex]
  replication_pad2d:
    kernel: padding.replication_pad
    dtypes: [floating, integer, complex]
    widen: false
  replication_pad2d_backward:
    kernel: padding.replication_pad_backward
    dtypes: [floating, complex]
  replication_pad3d:
    kernel: padding.replication_pad
    dtypes: [floating, integer, complex]
    widen: false
  replication_pad3d_backward:
    kernel: padding.replication_pad_backward
    dtypes: [floating, complex]

  pixel_shuffle: {kernel: padding.pixel_shuffle, widen: false}
  pixel_unshuffle: {kernel: padding.pixel_unshuffle, widen: false}
  channel_shuffle: {kernel: padding.channel_shuffle, widen: false}

  upsample_nearest1d: {kernel: upsampling.nearest, dtypes: [floating, uint8], widen: false}
  upsample_nearest1d_backward: {kernel: upsampling.nearest_backward, dtypes: [floating]}
  _upsample_nearest_exact1d:
    kernel: upsampling.nearest_exact
    dtypes: [floating, uint8]
    widen: false
  _upsample_nearest_exact1d_backward:
    kernel: upsampling.nearest_exact_backward
    dtypes: [floating]
  upsample_nearest2d: {kernel: upsampling.nearest, dtypes: [floating, uint8], widen: false}
  upsample_nearest2d_backward: {kernel: upsampling.nearest_backward, dtypes: [floating]}
  _upsample_nearest_exact2d:
    kernel: upsampling.nearest_exact
    dtypes: [floating, uint8]
    widen: false
  _upsample_nearest_exact2d_backward:
    kernel: upsampling.nearest_exact_backward
    dtypes: [floating]
  upsample_nearest3d: {kernel: upsampling.nearest, dtypes: [floating, uint8], widen: false}
  upsample_nearest3d_backward: {kernel: upsampling.nearest_backward, dtypes: [floating]}
  _upsample_nearest_exact3d:
    kernel: upsampling.nearest_exact
    dtypes: [floating, uint8]
    widen: false
  _upsample_nearest_exact3d_backward:
    kernel: upsampling.nearest_exact_backward
    dtypes: [floating]

  upsample_linear1d: {kernel: upsampling.linear, dtypes: [floating]}
  upsample_linear1d_backward: {kernel: upsampling.linear_backward, dtypes: [floating]}
  upsample_bilinear2d: {kernel: upsampling.linear, dtypes: [floating, uint8]}
  upsample_bilinear2d_backward: {kernel: upsampling.linear_backward, dtypes: [floating]}
  upsample_trilinear3d: {kernel: upsampling.linear, dtypes: [floating]}
  upsample_trilinear3d_backward: {kernel: upsampling.linear_backward, dtypes: [floating]}
  upsample_bicubic2d: {kernel: upsampling.cubic, dtypes: [floating, uint8]}
  upsample_bicubic2d_backward: {kernel: upsampling.cubic_backward, dtypes: [floating]}
  _upsample_bilinear2d_aa: {kernel: upsampling.linear_antialiased, dtypes: [floating, uint8]}
  _upsample_bilinear2d_aa_backward:
    kernel: upsampling.linear_antialiased_backward
    dtypes: [floating]
  _upsample_bicubic2d_aa: {kernel: upsampling.cubic_antialiased, dtypes: [floating, uint8]}
  _upsample_bicubic2d_aa_backward:
    kernel: upsampling.cubic_antialiased_backward
    dtypes: [floating]
  _upsample_lanczos2d_aa: {kernel: upsampling.lanczos_antialiased, dtypes: [floating, uint8]}
  _upsample_lanczos2d_aa_backward:
    kernel: upsampling.lanczos_antialiased_backward
    dtypes: [floating]

  grid_sampler_2d: {kernel: grid_sampling.grid_sample, dtypes: [floating], widen: false}
  grid_sampler_2d_backward: {kernel: grid_sampling.grid_sample_backward, dtypes: [floating]}
  grid_sampler_3d: {kernel: grid_sampling.grid_sample, dtypes: [floating], widen: false}
  grid_sampler_3d_backward: {kernel: grid_sampling.grid_sample_backward, dtypes: [floating]}
