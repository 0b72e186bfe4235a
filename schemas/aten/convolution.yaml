# Convolution, and the unfolding that it is made of.
ops:
  # Every convolution on a PrivateUse1 device arrives at these two, whose composites only raise.
  convolution_overrideable:
    same_dtype: [input, weight, bias]
    unusable_composite: true
    on_cpu: convolution.on_cpu
    meta: none
  convolution_backward_overrideable:
    same_dtype: [grad_output, input, weight]
    unusable_composite: true
    on_cpu: convolution.backward_on_cpu
    meta: none
  _slow_conv2d_forward:
    same_dtype: [self, weight, bias]
    output: {memory_format: [self, weight]}
    meta: none
  _slow_conv2d_backward.output_mask:
    same_dtype: [grad_output, self, weight]
    output:
      - {memory_format: [self, weight]}
      - {memory_format: [self, weight]}
      - {}
    meta: none
  slow_conv3d_forward:
    same_dtype: [self, weight, bias]
    output: {memory_format: [self, weight]}
    meta: none
  slow_conv_dilated2d:
    same_dtype: [self, weight, bias]
    output: {memory_format: [self, weight]}
    meta: none
  slow_conv_dilated3d:
    same_dtype: [self, weight, bias]
    output: {memory_format: [self, weight]}
    meta: none
  slow_conv_transpose2d: {same_dtype: [self, weight, bias]}
  slow_conv_transpose3d:
    same_dtype: [self, weight, bias]
    output: {memory_format: [self, weight]}
    meta: none
  im2col: {meta: none}
  col2im: {meta: none}

  convolution: {reaches: convolution_overrideable}
  _convolution: {reaches: convolution_overrideable}
  convolution_backward: {reaches: convolution_backward_overrideable}
