# Activation functions and their gradients.
#
# Most models call these operators, and PyTorch's Python meta functions are slow to load. So each
# unstructured operator states its output here. A pointwise result has the broadcast shape of the
# operands, so only its dtype is stated.
ops:
  relu: {meta: none, output: {dtype: self}}
  _add_relu.Tensor: {pointwise: true, meta: none, output: {dtype: 'torch.result_type(self, other)'}}
  _add_relu.Scalar: {pointwise: true, meta: none, output: {dtype: 'torch.result_type(self, other)'}}
  threshold: {check: activations.check_threshold, writes_expanded: true}
  leaky_relu_backward: {pointwise: true}
  _prelu_kernel: {pointwise: true, same_dtype: [self, weight], meta: none, output: {dtype: self}}
  _prelu_kernel_backward:
    pointwise: true
    same_dtype: [grad_output, self, weight]
    meta: none
    output: [{dtype: self}, {dtype: weight}]
  rrelu_with_noise:
    check: activations.check_rrelu
    meta: none
    output: &contiguous {shape: self.shape, dtype: self}
  elu_backward: {pointwise: true}

  gelu: {check: activations.check_gelu}
  gelu_backward: {check: activations.check_gelu_backward}

  mish_backward:
    pointwise: true
    check: activations.check_mish_backward
    meta: none
    output: {dtype: self}
  softplus_backward: {pointwise: true}
  log_sigmoid_forward: {meta: none, output: [*contiguous, *contiguous]}
  log_sigmoid_backward:
    pointwise: true
    same_dtype: [grad_output, self]
    meta: none
    output: {dtype: self}

  glu_backward:
    same_dtype: [grad_output, self]
    check: activations.check_glu_backward
    meta: none
    output: *contiguous
  glu_jvp:
    same_dtype: [glu, x, dx]
    check: activations.check_glu_jvp
    meta: none
    output: {shape: glu.shape, dtype: glu}
  glu_backward_jvp:
    check: activations.check_glu_backward_jvp
    meta: none
    output:
      shape: x.shape
      dtype: torch.promote_types(torch.result_type(grad_glu, x), torch.result_type(dgrad_glu, dx))

  hardtanh: {check: activations.check_hardtanh, meta: none, output: {dtype: self}, out_dtype: exact}
  hardtanh_backward: &gradient
    pointwise: true
    meta: none
    output: {dtype: 'torch.result_type(grad_output, self)'}
  hardsigmoid_backward: {pointwise: true}
  hardswish: {pointwise: true, meta: none, output: {dtype: self}, out_dtype: exact}
  hardswish_backward: *gradient
  hardshrink: {compares: true}
  hardshrink_backward: {pointwise: true, compares: true}
  softshrink_backward: {pointwise: true, compares: true}
