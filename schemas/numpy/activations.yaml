# Activation functions and their gradients.
schema_version: 1

ops:
  relu: {kernel: activations.relu, inplace_safe: true, dtypes: [floating, integer]}
  _add_relu.Tensor: {kernel: activations.add_relu, dtypes: [floating, integer]}
  _add_relu.Scalar: {kernel: activations.add_relu, dtypes: [floating, integer]}
  threshold: {kernel: activations.threshold, dtypes: [floating, integer]}
  threshold_backward: {kernel: activations.threshold_backward, dtypes: [floating, integer]}
  leaky_relu: {kernel: activations.leaky_relu, inplace_safe: true, dtypes: [floating]}
  leaky_relu_backward: {kernel: activations.leaky_relu_backward, dtypes: [floating]}
  _prelu_kernel: {kernel: activations.leaky_relu, dtypes: [floating]}
  _prelu_kernel_backward: {kernel: activations.prelu_backward, dtypes: [floating]}
  rrelu_with_noise: {kernel: activations.rrelu_with_noise, dtypes: [floating]}
  elu: {kernel: activations.elu, dtypes: [floating]}
  elu_backward: {kernel: activations.elu_backward, dtypes: [floating]}

  gelu: {kernel: gelu.gelu, inplace_safe: true, dtypes: [floating]}
  gelu_backward: {kernel: gelu.gelu_backward, dtypes: [floating]}

  sigmoid: {kernel: activations.sigmoid, inplace_safe: true}
  sigmoid_backward: {kernel: activations.sigmoid_backward, dtypes: [floating, complex]}
  tanh_backward: {kernel: activations.tanh_backward, dtypes: [floating, complex]}
  silu: {kernel: activations.silu, inplace_safe: true, dtypes: [floating, complex]}
  silu_backward: {kernel: activations.silu_backward, dtypes: [floating, complex]}
  mish: {expr: self * np.tanh(np.log1p(np.exp(self))), dtypes: [floating]}
  mish_backward: {kernel: activations.mish_backward, dtypes: [floating]}
  softplus: {kernel: activations.softplus, dtypes: [floating]}
  softplus_backward: {kernel: activations.softplus_backward, dtypes: [floating]}
  log_sigmoid_forward: {kernel: activations.log_sigmoid, dtypes: [floating]}
  log_sigmoid_backward: {kernel: activations.log_sigmoid_backward, dtypes: [floating]}

  glu: {kernel: activations.glu, dtypes: [floating]}
  glu_backward: {kernel: activations.glu_backward, dtypes: [floating]}
  glu_jvp: {kernel: activations.glu_jvp, dtypes: [floating]}
  glu_backward_jvp: {kernel: activations.glu_backward_jvp, dtypes: [floating]}

  hardtanh: {kernel: selection.clamp, inplace_safe: true, dtypes: [floating, integer]}
  hardtanh_backward: {kernel: activations.hardtanh_backward, dtypes: [floating]}
  hardsigmoid: {expr: '(self + 3).clip(0, 6) / 6', dtypes: [floating]}
  hardsigmoid_backward: {kernel: activations.hardsigmoid_backward, dtypes: [floating]}
  hardswish: {expr: 'self * (self + 3).clip(0, 6) / 6', dtypes: [floating]}
  hardswish_backward: {kernel: activations.hardswish_backward, dtypes: [floating]}
  hardshrink: {kernel: activations.hardshrink, dtypes: [floating]}
  hardshrink_backward: {kernel: activations.shrink_backward, dtypes: [floating]}
  softshrink: {kernel: activations.softshrink, dtypes: [floating]}
  softshrink_backward: {kernel: activations.shrink_backward, dtypes: [floating]}
