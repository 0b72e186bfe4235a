# Pooling and unpooling.
ops:
  avg_pool2d_backward: {same_dtype: [grad_output, self]}
  avg_pool3d_backward: {same_dtype: [grad_output, self]}
  _adaptive_avg_pool2d: {output: {memory_format: [self]}, meta: none}
  _adaptive_avg_pool2d_backward:
    same_dtype: [grad_output, self]
    output: {memory_format: [self]}
    meta: none
  _adaptive_avg_pool3d: {meta: none}
  _adaptive_avg_pool3d_backward: {same_dtype: [grad_output, self], meta: none}
  adaptive_avg_pool2d.out: {output: {memory_format: [self]}, meta: none}
  adaptive_avg_pool3d.out: {meta: none}
  adaptive_avg_pool3d_backward.grad_input: {same_dtype: [grad_output, self], meta: none}
  max_pool2d_with_indices_backward: {same_dtype: [grad_output, self]}
  max_pool3d_with_indices:
    output:
      - {memory_format: [self]}
      - {memory_format: [self]}
    meta: none
  max_pool3d_with_indices_backward:
    same_dtype: [grad_output, self]
    output: {memory_format: [self]}
    meta: none
  adaptive_max_pool2d_backward: {same_dtype: [grad_output, self]}
  adaptive_max_pool3d_backward: {same_dtype: [grad_output, self]}
  fractional_max_pool2d: {same_dtype: [self, random_samples]}
  fractional_max_pool2d_backward: {same_dtype: [grad_output, self]}
  fractional_max_pool3d: {same_dtype: [self, random_samples]}
  fractional_max_pool3d_backward: {same_dtype: [grad_output, self], meta: none}
  max_unpool2d: {output: {memory_format: [self]}, meta: none}
  max_unpool3d: {meta: none}
