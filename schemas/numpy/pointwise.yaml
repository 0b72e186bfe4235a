# Arithmetic, elementary functions, comparisons, logic and selection.
# `dtypes` leaves out what PyTorch's CPU refuses, so that such a call raises PyTorch's own error.
schema_version: 1

ops:
  # Arithmetic
  add.Tensor: {kernel: arithmetic.add, inplace_safe: true}
  sub.Tensor: {kernel: arithmetic.sub, inplace_safe: true}
  rsub.Tensor: {dispatch: {PrivateUse1: 'torch.ops.aten.sub.Tensor(other, self, alpha=alpha)'}}
  mul.Tensor: {expr: 'np.multiply(self, other, out=out)', inplace_safe: true}
  div.Tensor: {expr: 'np.divide(self, other, out=out)', inplace_safe: true}
  div.Tensor_mode: {kernel: arithmetic.div}
  floor_divide: {kernel: arithmetic.floor_divide, dtypes: [floating, integer]}
  fmod.Tensor: {kernel: arithmetic.fmod, dtypes: [floating, integer]}
  remainder.Tensor: {kernel: arithmetic.remainder, dtypes: [floating, integer]}
  remainder.Scalar_Tensor: {kernel: arithmetic.remainder, dtypes: [floating, integer]}
  neg: {kernel: arithmetic.neg, inplace_safe: true}
  reciprocal: {expr: 'np.divide(1, self, out=out)', inplace_safe: true}
  addcmul: {kernel: arithmetic.addcmul, inplace_safe: true, dtypes: [floating, complex, integer]}
  addcdiv: {kernel: arithmetic.addcdiv, inplace_safe: true, dtypes: [floating, complex]}
  lerp.Scalar: {kernel: arithmetic.lerp_scalar, inplace_safe: true, dtypes: [floating, complex]}
  lerp.Tensor: {kernel: arithmetic.lerp, dtypes: [floating, complex]}
  gcd: {expr: 'np.gcd(self, other)', dtypes: [integer]}
  lcm: {kernel: arithmetic.lcm, dtypes: [integer]}

  # Powers and logarithms
  pow.Tensor_Tensor: {kernel: arithmetic.power, dtypes: [floating, complex, integer]}
  pow.Tensor_Scalar: {kernel: arithmetic.power_by_scalar, inplace_safe: true}
  pow.Scalar: {kernel: arithmetic.power_of_scalar}
  sqrt: {expr: 'np.sqrt(self, out=out)', inplace_safe: true}
  rsqrt: {expr: 'np.divide(1, np.sqrt(self, out=out), out=out)', inplace_safe: true}
  hypot: {expr: 'np.hypot(self, other)', dtypes: [floating]}
  exp: {expr: 'np.exp(self, out=out)', inplace_safe: true}
  exp2: {expr: 'np.exp2(self, out=out)', inplace_safe: true}
  expm1: {expr: 'np.expm1(self, out=out)', inplace_safe: true}
  log: {kernel: elementary.log, inplace_safe: true}
  log2: {expr: 'np.log2(self, out=out)', inplace_safe: true}
  log10: {expr: 'np.log10(self, out=out)', inplace_safe: true}
  log1p: {kernel: elementary.log1p}
  logaddexp: {kernel: elementary.logaddexp, dtypes: [floating, complex]}
  logaddexp2: {kernel: elementary.logaddexp2, dtypes: [floating]}

  # Trigonometry
  sin: {expr: 'np.sin(self, out=out)', inplace_safe: true}
  cos: {expr: 'np.cos(self, out=out)', inplace_safe: true}
  tan: {expr: 'np.tan(self, out=out)', inplace_safe: true}
  asin: {expr: 'np.arcsin(self, out=out)', inplace_safe: true}
  acos: {expr: 'np.arccos(self, out=out)', inplace_safe: true}
  atan: {expr: 'np.arctan(self, out=out)', inplace_safe: true}
  atan2: {expr: 'np.arctan2(self, other)', dtypes: [floating]}
  sinh: {expr: 'np.sinh(self, out=out)', inplace_safe: true}
  cosh: {expr: 'np.cosh(self, out=out)', inplace_safe: true}
  tanh: {expr: 'np.tanh(self, out=out)', inplace_safe: true}
  asinh: {expr: 'np.arcsinh(self, out=out)', inplace_safe: true}
  acosh: {expr: 'np.arccosh(self, out=out)', inplace_safe: true}
  atanh: {expr: 'np.arctanh(self, out=out)', inplace_safe: true}
  sinc: {kernel: elementary.sinc}

  # Rounding
  ceil: {expr: 'np.ceil(self, out=out)', inplace_safe: true, dtypes: [floating, integer]}
  floor: {expr: 'np.floor(self, out=out)', inplace_safe: true, dtypes: [floating, integer]}
  trunc: {expr: 'np.trunc(self, out=out)', inplace_safe: true, dtypes: [floating, integer]}
  round: {expr: np.round(self), dtypes: [floating, integer]}
  round.decimals: {kernel: elementary.round_to_decimals}
  frac: {expr: self - np.trunc(self), dtypes: [floating]}

  # Signs and the parts of a number
  abs: {expr: np.abs(self), dtypes: [floating, complex, integer]}
  sign: {kernel: elementary.sign}
  sgn: {kernel: elementary.sign}
  signbit: {expr: np.signbit(self)}
  copysign.Tensor: {expr: 'np.copysign(self, other)', dtypes: [floating]}
  nextafter: {kernel: elementary.nextafter, dtypes: [floating]}
  frexp.Tensor: {expr: np.frexp(self), dtypes: [floating]}
  angle: {kernel: elementary.angle}
  conj_physical: {expr: np.conj(self) if np.iscomplexobj(self) else self}
  complex: {kernel: elementary.from_parts, dtypes: [float16, float32, float64]}
  polar: {kernel: elementary.polar, dtypes: [float32, float64]}

  # Comparisons
  eq.Tensor: {expr: 'np.equal(self, other, out=out)'}
  eq.Scalar: {expr: 'np.equal(self, other, out=out)'}
  ne.Tensor: {expr: 'np.not_equal(self, other, out=out)'}
  ne.Scalar: {expr: 'np.not_equal(self, other, out=out)'}
  lt.Tensor: {expr: 'np.less(self, other, out=out)', dtypes: [floating, integer, bool]}
  lt.Scalar: {expr: 'np.less(self, other, out=out)', dtypes: [floating, integer, bool]}
  le.Tensor: {expr: 'np.less_equal(self, other, out=out)', dtypes: [floating, integer, bool]}
  le.Scalar: {expr: 'np.less_equal(self, other, out=out)', dtypes: [floating, integer, bool]}
  gt.Tensor: {expr: 'np.greater(self, other, out=out)', dtypes: [floating, integer, bool]}
  gt.Scalar: {expr: 'np.greater(self, other, out=out)', dtypes: [floating, integer, bool]}
  ge.Tensor: {expr: 'np.greater_equal(self, other, out=out)', dtypes: [floating, integer, bool]}
  ge.Scalar: {expr: 'np.greater_equal(self, other, out=out)', dtypes: [floating, integer, bool]}
  isnan: {expr: np.isnan(self)}
  isposinf: {expr: self == np.inf}
  isneginf: {expr: self == -np.inf}
  equal: {expr: 'np.array_equal(self, other)'}
  _assert_async: {kernel: selection.assert_nonzero}
  _assert_async.msg: {kernel: selection.assert_with_message}
  _functional_assert_async.msg: {kernel: selection.assert_with_token}

  # Logic and bits
  logical_not: {expr: np.logical_not(self)}
  logical_and: {expr: 'np.logical_and(self, other)'}
  logical_or: {expr: 'np.logical_or(self, other)'}
  logical_xor: {expr: 'np.logical_xor(self, other)'}
  bitwise_not: {expr: 'np.invert(self, out=out)', inplace_safe: true, dtypes: [integer, bool]}
  bitwise_and.Tensor: {expr: self & other, dtypes: [integer, bool]}
  bitwise_or.Tensor: {expr: self | other, dtypes: [integer, bool]}
  bitwise_xor.Tensor: {expr: self ^ other, dtypes: [integer, bool]}
  bitwise_left_shift.Tensor: {expr: self << other, dtypes: [integer]}
  bitwise_right_shift.Tensor: {expr: self >> other, dtypes: [integer]}
  __lshift__.Tensor: {expr: self << other, dtypes: [integer]}
  __lshift__.Scalar: {expr: self << other, dtypes: [integer]}
  __rshift__.Tensor: {expr: self >> other, dtypes: [integer]}
  __rshift__.Scalar: {expr: self >> other, dtypes: [integer]}

  # Selection
  maximum: {expr: 'np.maximum(self, other, out=out)', inplace_safe: true}
  minimum: {expr: 'np.minimum(self, other, out=out)', inplace_safe: true}
  fmax: {expr: 'np.fmax(self, other)'}
  fmin: {expr: 'np.fmin(self, other)'}
  clamp: {kernel: selection.clamp, inplace_safe: true}
  clamp.Tensor: {kernel: selection.clamp_between, inplace_safe: true}
  clamp_min: {kernel: selection.clamp_min, inplace_safe: true}
  clamp_min.Tensor: {expr: 'np.maximum(self, min)', dtypes: [floating, integer, bool]}
  clamp_max: {kernel: selection.clamp_max, inplace_safe: true}
  clamp_max.Tensor: {expr: 'np.minimum(self, max)', dtypes: [floating, integer, bool]}
  where.self: {expr: 'np.where(condition, self, other)', widen: false}
  heaviside: {expr: 'np.where(self == 0, values, self > 0)'}
  nan_to_num: {kernel: selection.nan_to_num}

  # Filling
  zero: {kernel: selection.zero, widen: false, inplace_safe: true}
  fill.Scalar: {kernel: selection.fill, widen: false, inplace_safe: true}
  fill.Tensor: {kernel: selection.fill_from_tensor, widen: false, inplace_safe: true}
  masked_fill.Scalar: {kernel: selection.masked_fill, widen: false, inplace_safe: true}
  masked_fill.Tensor: {kernel: selection.masked_fill_from_tensor, widen: false, inplace_safe: true}
