# Convolution, im2col and col2im.
schema_version: 1

vars:
  floats: &floats {dtypes: [floating], contiguous: true}
  numbers: &numbers {dtypes: [floating, int8, uint8, int16, int32, int64], contiguous: true}
  transposed: &transposed {dtypes: [floating, int64], contiguous: true}

ops:
  convolution_overrideable: {launcher: {function: convolution.convolution, <<: *numbers}}
  convolution_backward_overrideable:
    launcher: {function: convolution.convolution_backward, <<: *floats}

  _slow_conv2d_forward: {launcher: {function: convolution.slow_conv, <<: *numbers}}
  _slow_conv2d_backward.output_mask:
    launcher: {function: convolution.slow_conv_backward, <<: *floats}
  slow_conv3d_forward: {launcher: {function: convolution.slow_conv, <<: *numbers}}
  slow_conv_dilated2d: {launcher: {function: convolution.slow_conv, <<: *numbers}}
  slow_conv_dilated3d: {launcher: {function: convolution.slow_conv, <<: *numbers}}
  slow_conv_transpose2d: {launcher: {function: convolution.slow_conv_transpose, <<: *transposed}}
  slow_conv_transpose3d: {launcher: {function: convolution.slow_conv_transpose, <<: *transposed}}

  im2col: {launcher: {function: convolution.im2col, dtypes: [floating, bool, complex64]}}
  col2im: {launcher: {function: convolution.col2im, dtypes: [floating, bool]}}
