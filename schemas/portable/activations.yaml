# Activation functions and their gradients. Each condition is written so that NaN gives the same
# result as on the CPU.
schema_version: 1

ops:
  relu: {formula: {'floating, integer': 'max(0, self)'}}
  _add_relu.Tensor: &add_relu {formula: {'floating, integer': 'max(0, self + alpha * other)'}}
  _add_relu.Scalar: *add_relu
  threshold: {formula: {'floating, integer': value if self <= threshold else self}}
  threshold_backward: {formula: {'floating, integer': 0 if self <= threshold else grad_output}}
  leaky_relu: {formula: {floating: self if self > 0 else self * negative_slope}}
  leaky_relu_backward:
    formula: {floating: grad_output if self > 0 else grad_output * negative_slope}
  _prelu_kernel: {formula: {floating: self if self > 0 else self * weight}}
  _prelu_kernel_backward:
    formula:
      floating: grad_output if self > 0 else grad_output * weight, 0 if self > 0 else grad_output * self
  elu:
    formula: expm1(self * input_scale) * (alpha * scale) if self < 0 else self * scale
  elu_backward:
    formula: >-
      grad_output * (scale if self_or_result > 0 else input_scale * (
        self_or_result + alpha * scale if is_result
        else alpha * scale * exp(self_or_result * input_scale)))

  # The tanh approximation uses sigmoid(2 * u), which equals (1 + tanh(u)) / 2 but stays precise for
  # negative u.
  gelu:
    formula: >-
      self / (1 + exp(self * (-1.5957691216057308 - 0.07135481627260025 * self ** 2)))
      if approximate == "tanh" else 0.5 * self * (1 + erf(self * 0.7071067811865476))
  gelu_backward:
    formula: >-
      grad_output * (
        sigmoid(self * (1.5957691216057308 + 0.07135481627260025 * self ** 2)) * (
          1 + (1 - sigmoid(self * (1.5957691216057308 + 0.07135481627260025 * self ** 2)))
          * self * (1.5957691216057308 + 0.21406444881780073 * self ** 2))
        if approximate == "tanh"
        else 0.5 * (1 + erf(self * 0.7071067811865476))
          + self * 0.3989422804014327 * exp(-0.5 * self ** 2))

  sigmoid: {formula: sigmoid(self)}
  sigmoid_backward: {formula: {floating: grad_output * (1 - output) * output}}
  tanh_backward: {formula: {floating: grad_output * (1 - output ** 2)}}
  silu: {formula: self / (1 + exp(-self))}
  silu_backward: {formula: grad_output * sigmoid(self) * (1 + self * (1 - sigmoid(self)))}
  mish: {formula: self * tanh(log1p(exp(self)))}
  mish_backward:
    formula: >-
      grad_output * (tanh(log1p(exp(self)))
        + self * sigmoid(self) * (1 - tanh(log1p(exp(self))) ** 2))
  softplus: {formula: self if self * beta > threshold else log1p(exp(self * beta)) / beta}
  softplus_backward:
    formula: grad_output if self * beta > threshold else grad_output * sigmoid(self * beta)
  log_sigmoid_forward: {launcher: {function: activations.log_sigmoid, dtypes: [floating]}}
  # `buffer` is not used, because PyTorch's derivative formulas pass an empty one on some devices.
  log_sigmoid_backward: {formula: grad_output / (1 + exp(self))}

  glu: {launcher: {function: activations.glu, dtypes: [floating]}}
  glu_backward: {launcher: {function: activations.glu_backward, dtypes: [floating]}}
  glu_jvp: {launcher: {function: activations.glu_jvp, dtypes: [floating]}}
  glu_backward_jvp: {launcher: {function: activations.glu_backward_jvp, dtypes: [floating]}}

  hardtanh: {formula: {'floating, integer': 'min(max_val, max(min_val, self))'}}
  hardtanh_backward:
    formula: {floating: 0 if self <= min_val or self >= max_val else grad_output}
  hardsigmoid: {formula: 'min(6, max(0, self + 3)) / 6'}
  hardsigmoid_backward: {formula: grad_output / 6 if abs(self) < 3 else 0}
  hardswish: {formula: 'self * min(6, max(0, self + 3)) / 6'}
  hardswish_backward:
    formula: 0 if self <= -3 else grad_output if self >= 3 else grad_output * (self / 3 + 0.5)
  hardshrink: {formula: {floating: 0 if abs(self) <= lambd else self}}
  hardshrink_backward: {formula: {floating: 0 if abs(self) <= lambd else grad_out}}
  softshrink: {formula: {floating: 'self - min(lambd, max(-lambd, self))'}}
  softshrink_backward: {formula: {floating: 0 if abs(self) <= lambd else grad_output}}
