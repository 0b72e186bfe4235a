# Padding, shuffling, resizing and grid sampling.
ops:
  reflection_pad2d: {output: {memory_format: [self]}, meta: none}
  reflection_pad2d_backward: {output: {memory_format: [self]}, meta: none}
  reflection_pad3d: {output: {memory_format: [self]}}
  replication_pad2d: {output: {memory_format: [self]}}
  replication_pad2d_backward: {output: {memory_format: [self]}, meta: none}
  replication_pad3d: {output: {memory_format: [self]}}
  replication_pad3d_backward: {output: {memory_format: [self]}, meta: none}
  pixel_shuffle: {output: {memory_format: [self]}, meta: none}
  pixel_unshuffle: {output: {memory_format: [self]}, meta: none}
  channel_shuffle: {output: {memory_format: [self]}, meta: none}
  grid_sampler_2d: {same_dtype: [input, grid], meta: none}
  grid_sampler_2d_backward: {same_dtype: [grad_output, input, grid], meta: none}
  grid_sampler_3d: {same_dtype: [input, grid], meta: none}
  grid_sampler_3d_backward: {same_dtype: [grad_output, input, grid], meta: none}
