# Arithmetic, elementary functions, comparisons, logic and selection.
# The dtype keys of a formula leave out the dtypes that PyTorch's CPU refuses, so that such a call
# raises PyTorch's own error.
#
# Of two equal arguments, such as zeros of either sign, `min` and `max` give the second.
schema_version: 1

ops:
  # Arithmetic
  add.Tensor: {formula: self + alpha * other}
  sub.Tensor: {formula: self - alpha * other}
  rsub.Tensor: {dispatch: {PrivateUse1: 'torch.ops.aten.sub.Tensor(other, self, alpha=alpha)'}}
  mul.Tensor: {formula: self * other}
  div.Tensor: {formula: self / other}
  div.Tensor_mode:
    formula:
      floating: >-
        self / other if rounding_mode is None
        else self // other if rounding_mode == "floor"
        else trunc_divide(self, other)
      integer: self // other if rounding_mode == "floor" else trunc_divide(self, other)
  floor_divide: {formula: self // other}
  fmod.Tensor: {formula: 'fmod(self, other)'}
  # A zero remainder keeps the sign of the dividend, whereas % would give it that of the divisor.
  remainder.Tensor: &remainder
    formula:
      floating: fmod(self, other) if fmod(self, other) == 0 else self % other
      integer: self % other
  remainder.Scalar_Tensor: *remainder
  neg: {formula: -self}
  reciprocal: {formula: 1 / self}
  addcmul: {formula: {'floating, integer': self + value * tensor1 * tensor2}}
  addcdiv: {formula: self + value * tensor1 / tensor2}
  # Measured from the nearer end, so that weights of 0 and 1 give the ends exactly.
  lerp.Scalar: &lerp
    formula: self + weight * (end - self) if abs(weight) < 0.5 else end + (weight - 1) * (end - self)
  lerp.Tensor: *lerp
  gcd: {launcher: {function: arithmetic.gcd, dtypes: [integer], inplace_safe: true}}
  lcm: {launcher: {function: arithmetic.lcm, dtypes: [integer], inplace_safe: true}}

  # Powers and logarithms
  pow.Tensor_Tensor: {formula: self ** exponent}
  pow.Tensor_Scalar: {launcher: {function: arithmetic.power, inplace_safe: true}}
  pow.Scalar: {formula: self ** exponent}
  sqrt: {formula: sqrt(self)}
  rsqrt: {formula: rsqrt(self)}
  hypot: {formula: 'hypot(self, other)'}
  exp: {formula: exp(self)}
  exp2: {formula: exp2(self)}
  expm1: {formula: expm1(self)}
  log: {formula: log(self)}
  log2: {formula: log2(self)}
  log10: {formula: log10(self)}
  log1p: {formula: log1p(self)}
  # The difference of equal infinities is NaN, for which fmin gives 0.
  logaddexp:
    formula: max(self, other) + log1p(exp(fmin(-abs(self - other), 0)))
  logaddexp2:
    formula: max(self, other) + log1p(exp2(fmin(-abs(self - other), 0))) * 1.4426950408889634

  # Trigonometry
  sin: {formula: sin(self)}
  cos: {formula: cos(self)}
  tan: {formula: tan(self)}
  asin: {formula: asin(self)}
  acos: {formula: acos(self)}
  atan: {formula: atan(self)}
  atan2: {formula: 'atan2(self, other)'}
  sinh: {formula: sinh(self)}
  cosh: {formula: cosh(self)}
  tanh: {formula: tanh(self)}
  asinh: {formula: asinh(self)}
  acosh: {formula: acosh(self)}
  atanh: {formula: atanh(self)}
  sinc: {formula: 1 if self == 0 else sin(pi * self) / (pi * self)}

  # Rounding
  ceil: {formula: {floating: ceil(self), integer: self}}
  floor: {formula: {floating: floor(self), integer: self}}
  trunc: {formula: {floating: trunc(self), integer: self}}
  round: {formula: {floating: rint(self), integer: self}}
  round.decimals:
    launcher: {function: arithmetic.round_to_decimals, dtypes: [floating], inplace_safe: true}
  frac: {formula: self - trunc(self)}

  # Signs and the parts of a number
  abs: {formula: abs(self)}
  sign: &sign {formula: {bool: self, 'floating, integer': (self > 0) - (self < 0)}}
  sgn: *sign
  signbit: {formula: {floating: signbit(self), 'integer, bool': self < 0}}
  copysign.Tensor: {formula: 'copysign(self, other)'}
  nextafter: {formula: 'nextafter(self, other)'}
  frexp.Tensor: {launcher: {function: arithmetic.frexp, dtypes: [floating]}}
  angle: {formula: self if isnan(self) else pi if self < 0 else 0}
  conj_physical: {formula: self}
  complex: {launcher: {function: arithmetic.from_parts, dtypes: [float16, float32, float64]}}
  polar: {launcher: {function: arithmetic.polar, dtypes: [float32, float64]}}

  # Comparisons
  eq.Tensor: {formula: self == other}
  eq.Scalar: {formula: self == other}
  ne.Tensor: {formula: self != other}
  ne.Scalar: {formula: self != other}
  lt.Tensor: {formula: self < other}
  lt.Scalar: {formula: self < other}
  le.Tensor: {formula: self <= other}
  le.Scalar: {formula: self <= other}
  gt.Tensor: {formula: self > other}
  gt.Scalar: {formula: self > other}
  ge.Tensor: {formula: self >= other}
  ge.Scalar: {formula: self >= other}
  isnan: {formula: self != self}
  isposinf: {formula: {floating: self == inf, 'integer, bool': 'False'}}
  isneginf: {formula: {floating: self == -inf, 'integer, bool': 'False'}}
  equal: {launcher: assertions.equal}
  _assert_async: {launcher: assertions.nonzero}
  _assert_async.msg: {launcher: assertions.with_message}
  _functional_assert_async.msg: {launcher: assertions.with_token}

  # Logic and bits
  logical_not: {formula: self == 0}
  logical_and: {formula: (self != 0) & (other != 0)}
  logical_or: {formula: (self != 0) | (other != 0)}
  logical_xor: {formula: (self != 0) ^ (other != 0)}
  bitwise_not: {formula: ~self}
  bitwise_and.Tensor: {formula: self & other}
  bitwise_or.Tensor: {formula: self | other}
  bitwise_xor.Tensor: {formula: self ^ other}
  bitwise_left_shift.Tensor: {formula: self << other}
  bitwise_right_shift.Tensor: {formula: self >> other}
  __lshift__.Tensor: {formula: self << other}
  __lshift__.Scalar: {formula: self << other}
  __rshift__.Tensor: {formula: self >> other}
  __rshift__.Scalar: {formula: self >> other}

  # Selection
  maximum: {formula: 'max(self, other)'}
  minimum: {formula: 'min(self, other)'}
  fmax: {formula: {floating: 'fmax(self, other)', 'integer, bool': 'max(self, other)'}}
  fmin: {formula: {floating: 'fmin(self, other)', 'integer, bool': 'min(self, other)'}}
  clamp:
    formula:
      floating, integer: &clamp >-
        (self if min is None else max(min, self)) if max is None
        else min(max, self if min is None else max(min, self))
  clamp.Tensor: {formula: *clamp}
  clamp_min: {formula: {'floating, integer': 'max(min, self)'}}
  clamp_min.Tensor: {formula: 'max(min, self)'}
  clamp_max: {formula: {'floating, integer': 'min(max, self)'}}
  clamp_max.Tensor: {formula: 'min(max, self)'}
  where.self: {formula: self if condition else other}
  heaviside: {formula: values if self == 0 else self > 0}
  nan_to_num:
    formula:
      floating: >-
        (0 if nan is None else nan) if isnan(self)
        else (highest if posinf is None else posinf) if self == inf
        else (lowest if neginf is None else neginf) if self == -inf
        else self
      integer, bool: self

  # Filling
  zero: {formula: '0'}
  fill.Scalar: {formula: value}
  fill.Tensor: {formula: value}
  masked_fill.Scalar: {formula: value if mask else self}
  masked_fill.Tensor: {formula: value if mask else self}
