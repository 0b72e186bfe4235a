# A backend with a deliberate bug: gelu_backward is the gradient of GELU's tanh approximation, which
# is within 0.1% of the exact one. The model still learns, so only `verify` reveals the bug.
schema_version: 1
backend: {name: acme}
extends: numpy

ops:
  gelu_backward:
    expr: >-
      grad_output * (0.5 + 0.5 * np.tanh(0.7978846 * (self + 0.044715 * self**3))
      + 0.3989423 * self * (1 + 0.134145 * self**2)
      / np.cosh(0.7978846 * (self + 0.044715 * self**3)) ** 2)
