# Pooling and unpooling.
#
# The entries with `meta` are unstructured operators, whose Python meta function in PyTorch is
# missing or imports SymPy. The entries with `check` are structured operators, whose C++ meta
# function does not check the batch size, the indices or the random samples.
ops:
  avg_pool2d_backward: {check: pooling.check_avg_pool2d_backward, same_dtype: [grad_output, self]}
  avg_pool3d_backward: {check: pooling.check_avg_pool3d_backward, same_dtype: [grad_output, self]}

  _adaptive_avg_pool2d: {meta: pooling.adaptive_avg_pool2d, output: {memory_format: [self]}}
  adaptive_avg_pool2d.out: {meta: pooling.adaptive_avg_pool2d, output: {memory_format: [self]}}
  _adaptive_avg_pool2d_backward:
    meta: pooling.adaptive_avg_pool2d_backward
    same_dtype: [grad_output, self]
    output: {memory_format: [self]}
  _adaptive_avg_pool3d: {meta: pooling.adaptive_avg_pool3d}
  adaptive_avg_pool3d.out: {meta: pooling.adaptive_avg_pool3d}
  _adaptive_avg_pool3d_backward:
    meta: pooling.adaptive_avg_pool3d_backward
    same_dtype: [grad_output, self]
  adaptive_avg_pool3d_backward.grad_input:
    meta: pooling.adaptive_avg_pool3d_backward
    same_dtype: [grad_output, self]

  max_pool2d_with_indices_backward:
    check: pooling.check_max_pool2d_backward
    same_dtype: [grad_output, self]
  max_pool3d_with_indices:
    meta: pooling.max_pool3d
    output:
      - {memory_format: [self]}
      - {memory_format: [self]}
  max_pool3d_with_indices_backward:
    meta: pooling.max_pool3d_backward
    same_dtype: [grad_output, self]
    output: {memory_format: [self]}

  adaptive_max_pool2d_backward:
    check: pooling.check_max_pool2d_backward
    same_dtype: [grad_output, self]
  adaptive_max_pool3d_backward:
    check: pooling.check_max_pool3d_backward
    same_dtype: [grad_output, self]

  fractional_max_pool2d:
    check: pooling.check_fractional_max_pool
    same_dtype: [self, random_samples]
  fractional_max_pool2d_backward:
    check: pooling.check_max_pool2d_backward
    same_dtype: [grad_output, self]
  fractional_max_pool3d:
    check: pooling.check_fractional_max_pool
    same_dtype: [self, random_samples]
  fractional_max_pool3d_backward:
    meta: pooling.fractional_max_pool3d_backward
    same_dtype: [grad_output, self]

  max_unpool2d: {meta: pooling.max_unpool2d, output: {memory_format: [self]}}
  max_unpool3d: {meta: pooling.max_unpool3d}
