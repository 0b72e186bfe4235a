# Padding, shuffling and grid sampling. The upsampling operators are structured, and need no
# entries. The entries with `meta` are unstructured operators, whose Python meta function in PyTorch
# is missing, imports SymPy or checks nothing.
ops:
  reflection_pad2d: {meta: resampling.reflection_pad2d, output: {memory_format: [self]}}
  reflection_pad3d: {output: {memory_format: [self]}}
  replication_pad2d: {output: {memory_format: [self]}}
  replication_pad3d: {output: {memory_format: [self]}}

  # The C++ meta functions of these three check only the gradient's spatial sizes.
  reflection_pad1d_backward: {check: resampling.check_pad_backward, same_dtype: [grad_output, self]}
  reflection_pad3d_backward: {check: resampling.check_pad_backward, same_dtype: [grad_output, self]}
  replication_pad1d_backward:
    check: resampling.check_pad_backward
    same_dtype: [grad_output, self]

  reflection_pad2d_backward:
    meta: resampling.reflection_pad2d_backward
    same_dtype: [grad_output, self]
    output: {memory_format: [self]}
  replication_pad2d_backward:
    meta: resampling.replication_pad2d_backward
    same_dtype: [grad_output, self]
    output: {memory_format: [self]}
  replication_pad3d_backward:
    meta: resampling.replication_pad3d_backward
    same_dtype: [grad_output, self]
    output: {memory_format: [self]}

  pixel_shuffle: {meta: resampling.pixel_shuffle, output: {memory_format: [self]}}
  # An empty input is reshaped like any other, as FakeTensor predicts. The CPU keeps its shape.
  pixel_unshuffle: {meta: resampling.pixel_unshuffle, output: {memory_format: [self]}}
  channel_shuffle: {meta: resampling.channel_shuffle, output: {memory_format: [self]}}

  grid_sampler_2d: {meta: resampling.grid_sampler_2d, same_dtype: [input, grid]}
  grid_sampler_3d: {meta: resampling.grid_sampler_3d, same_dtype: [input, grid]}
  # The gradient of the grid is computed whatever `output_mask` says.
  grid_sampler_2d_backward:
    meta: resampling.grid_sampler_2d_backward
    same_dtype: [grad_output, input, grid]
  grid_sampler_3d_backward:
    meta: resampling.grid_sampler_3d_backward
    same_dtype: [grad_output, input, grid]
