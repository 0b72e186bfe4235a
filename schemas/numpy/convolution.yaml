# Convolution, im2col and col2im.
schema_version: 1

ops:
  convolution_overrideable: {kernel: convolution.convolution, dtypes: [floating, integer]}
  convolution_backward_overrideable: {kernel: convolution.convolution_backward, dtypes: [floating]}

  _slow_conv2d_forward: {kernel: convolution.slow_conv, dtypes: [floating, integer]}
  _slow_conv2d_backward.output_mask: {kernel: convolution.slow_conv_backward, dtypes: [floating]}
  slow_conv3d_forward: {kernel: convolution.slow_conv, dtypes: [floating, integer]}
  slow_conv_dilated2d: {kernel: convolution.slow_conv, dtypes: [floating, integer]}
  slow_conv_dilated3d: {kernel: convolution.slow_conv, dtypes: [floating, integer]}
  slow_conv_transpose2d: {kernel: convolution.slow_conv_transpose, dtypes: [floating, int64]}
  slow_conv_transpose3d: {kernel: convolution.slow_conv_transpose, dtypes: [floating, int64]}

  im2col: {kernel: convolution.im2col, dtypes: [floating, complex, bool], widen: false}
  col2im: {kernel: convolution.col2im, dtypes: [floating, complex, bool]}
