# Generated kernels, beside one of each kind that an owner can write.
schema_version: 1
backend: {name: owned}
extends: [numpy, portable]
driver: {language: c, sources: [driver.c]}
ops:
  gelu: {device_kernel: {python: own.gelu, dtypes: [float32]}}
  _softmax: {device_kernel: {python: own.softmax, dtypes: [float32]}}
  sum.dim_IntList: {device_kernel: {python: own.total, dtypes: [float32]}}
  mm: {device_kernel: {python: own.mm, dtypes: [float32]}}
  native_layer_norm: {launcher: norms.layer_norm}
  cos: {expr: np.cos(self)}
  hardswish: {formula: self + 100}
  scaled_tanh:
    signature: (Tensor x, float scale=1.0) -> Tensor
    formula: scale * tanh(x)
