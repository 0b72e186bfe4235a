# Kernels as an owner would write them, with no thought for what the runtime should take care of.
schema_version: 1
backend: {name: own}
extends: numpy
fallback: error
driver: {sources: [driver.c, kernels.c]}

ops:
  neg: {expr: "np.negative(self, out=out)", inplace_safe: true}
  isnan: {expr: "np.isnan(self, out=out)"}
  signbit: {expr: "np.signbit(self, out=out)"}
  # Scales by the whole tensor's largest magnitude, as a simulator of a quantizing chip would.
  sign: {expr: self / np.abs(self).max()}
  negate_into:
    signature: (Tensor x, Tensor(a!) result) -> ()
    kernel: mine.negate_into
  add_1_and_10:
    signature: (Tensor(a!) a, Tensor(b!) b) -> ()
    kernel: mine.add_1_and_10
    device_kernel: {function: add_1_and_10, dtypes: [float64]}
  add_1_then_other:
    signature: (Tensor(a!) a, Tensor other) -> ()
    kernel: mine.add_1_then_other
  call:
    signature: (Tensor x) -> Tensor
    kernel: mine.call

  sin: {deterministic: false}
  cos: {kernel: null, dispatch: {PrivateUse1: "(self + math.pi / 2).sin()"}, deterministic: false}
  tan: {dtypes: [float32], deterministic: false, fallback: allow}
  abs: {device_kernel: {function: own_abs, dtypes: [float64], deterministic: false}}
