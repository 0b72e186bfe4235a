# Convolution, im2col and col2im. PyTorch has no meta function for most of these operators, and
# those of im2col and col2im are decompositions, which import SymPy.
ops:
  convolution: {reaches: convolution_overrideable}
  _convolution: {reaches: convolution_overrideable}
  convolution_backward: {reaches: convolution_backward_overrideable}

  # Every convolution on a PrivateUse1 device reaches the two `overrideable` operators, whose
  # composites only raise. Unlike on the CPU, their results are contiguous even for channels-last
  # operands: FakeTensor predicts that for such a device, and compiled graphs take views that depend
  # on it.
  convolution_overrideable:
    meta: convolution.convolution
    same_dtype: [input, weight, bias]
    unusable_composite: true
    on_cpu: convolution.on_cpu
  convolution_backward_overrideable:
    meta: convolution.convolution_backward
    same_dtype: [grad_output, input, weight]
    unusable_composite: true
    on_cpu: convolution.backward_on_cpu

  # The CPU's own convolutions, for programs that call them by name.
  _slow_conv2d_forward:
    meta: convolution.slow_conv2d
    same_dtype: [self, weight, bias]
    output: {memory_format: [self, weight]}
  _slow_conv2d_backward.output_mask:
    meta: convolution.slow_conv2d_backward
    same_dtype: [grad_output, self, weight]
    output:
      - {memory_format: [self, weight]}
      - {memory_format: [self, weight]}
      - {}
  slow_conv3d_forward:
    meta: convolution.slow_conv3d
    same_dtype: [self, weight, bias]
    output: {memory_format: [self, weight]}
  slow_conv_dilated2d:
    meta: convolution.slow_conv_dilated2d
    same_dtype: [self, weight, bias]
    output: {memory_format: [self, weight]}
  slow_conv_dilated3d:
    meta: convolution.slow_conv_dilated3d
    same_dtype: [self, weight, bias]
    output: {memory_format: [self, weight]}
  # The C++ meta function of slow_conv_transpose2d does not compare the weight with kernel_size.
  slow_conv_transpose2d:
    check: convolution.check_slow_conv_transpose2d
    same_dtype: [self, weight, bias]
  slow_conv_transpose3d:
    meta: convolution.slow_conv_transpose3d
    same_dtype: [self, weight, bias]
    output: {memory_format: [self, weight]}

  im2col: {meta: convolution.im2col}
  col2im: {meta: convolution.col2im}
