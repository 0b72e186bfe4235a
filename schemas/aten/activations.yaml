# Activation functions and their gradients.
ops:
  relu: {meta: none}
  _add_relu.Tensor: {pointwise: true, meta: none}
  _add_relu.Scalar: {pointwise: true, meta: none}
  leaky_relu_backward: {pointwise: true}
  _prelu_kernel: {pointwise: true, same_dtype: [self, weight], meta: none}
  _prelu_kernel_backward: {pointwise: true, same_dtype: [grad_output, self, weight], meta: none}
  rrelu_with_noise: {meta: none}
  elu_backward: {pointwise: true}
  mish_backward: {pointwise: true, meta: none}
  softplus_backward: {pointwise: true}
  log_sigmoid_forward: {meta: none}
  log_sigmoid_backward: {pointwise: true, meta: none}
  glu_backward: {same_dtype: [grad_output, self], meta: none}
  glu_jvp: {meta: none}
  glu_backward_jvp: {meta: none}
  hardtanh: {out_dtype: exact, meta: none}
  hardtanh_backward: {pointwise: true, meta: none}
  hardsigmoid_backward: {pointwise: true}
  hardswish: {pointwise: true, meta: none}
  hardswish_backward: {pointwise: true, meta: none}
  hardshrink_backward: {pointwise: true}
  softshrink_backward: {pointwise: true}
