# Almost everything runs by fallback here. The few entries are faulty or fussy on purpose.
schema_version: 1
backend: {name: bare, devices: 2}
ops:
  cosh: {fallback: error}
  sinh: {fallback: allow}
  atan: {expr: np.arctan(self), dtypes: [float32]}
  asinh: {expr: self + "text"}
  acosh: {expr: "np.negative(self, self)"}
  linalg_cross: {expr: "self[:1]"}
  erfc: {kernel: pending.erfc}
  remember:
    signature: (Tensor x) -> Tensor
    kernel: hoard.remember
