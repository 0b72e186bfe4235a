# Arithmetic, elementary functions, comparisons, logic and selection.
#
# A pointwise result has the broadcast shape of the operands, so only its dtype is stated. PyTorch's
# Python meta functions would add nothing but a slow first call.
#
# The kernel checks that `alpha`, `value`, `weight`, a fill value and the bounds of a clamp fit the
# dtype. The contract's verdict is cached by argument values, and a training loop passes new values
# for these at every step.
ops:
  # Arithmetic
  rsub.Tensor: &promoted
    pointwise: true
    meta: none
    output: {dtype: 'torch.result_type(self, other)'}
  floor_divide: *promoted
  # PyTorch first rounds a Python number to the tensor's half type. A remainder or a power magnifies
  # that rounding, so `compares` reproduces it.
  fmod.Tensor: {compares: true}
  remainder.Tensor: {compares: true}
  remainder.Scalar_Tensor: {<<: *promoted, compares: true}
  pow.Scalar: {compares: true}
  pow.Tensor_Scalar: {check: pointwise.check_exponent}

  # Signs and the parts of a number
  abs: {check: pointwise.check_abs, meta: none, output: {dtype: self.dtype.to_real()}}
  # Not widened: the step to the next float32 would be lost when rounding back to a half type.
  nextafter: {widen: false}
  frexp.Tensor:
    pointwise: false
    meta: none
    output: [{like: self}, {like: self, dtype: int32}]
    out_dtype: exact
  angle: {promote: float, meta: none, output: {dtype: 'torch.result_type(self, 1.0).to_real()'}}
  conj_physical: {meta: none, output: {dtype: self}, out_dtype: exact, unusable_composite: true}
  complex:
    pointwise: true
    same_dtype: [real, imag]
    check: pointwise.check_parts
    meta: none
    output: {dtype: real.dtype.to_complex()}
    out_dtype: exact
  polar:
    pointwise: true
    same_dtype: [abs, angle]
    check: pointwise.check_parts
    meta: none
    output: {dtype: abs.dtype.to_complex()}
    out_dtype: exact

  # Comparisons
  eq.Tensor: {compares: true}
  eq.Scalar: {compares: true}
  ne.Tensor: {compares: true}
  ne.Scalar: {compares: true}
  lt.Tensor: {compares: true}
  lt.Scalar: {compares: true}
  le.Tensor: {compares: true}
  le.Scalar: {compares: true}
  gt.Tensor: {compares: true}
  gt.Scalar: {compares: true}
  ge.Tensor: {compares: true}
  ge.Scalar: {compares: true}
  isnan: {meta: none, output: {dtype: bool}}
  equal: {pointwise: false, promote: common, meta: none}
  _assert_async: {check: pointwise.check_assertion, meta: none}
  _assert_async.msg: {check: pointwise.check_assertion, meta: none}
  _functional_assert_async.msg:
    check: pointwise.check_assertion
    meta: none
    output: {like: dep_token}

  # Logic and bits
  logical_not: {meta: none, output: {dtype: bool}}
  logical_and: {meta: none, output: {dtype: bool}}
  logical_or: {meta: none, output: {dtype: bool}}
  logical_xor: {meta: none, output: {dtype: bool}}
  __lshift__.Tensor: *promoted
  __lshift__.Scalar: *promoted
  __rshift__.Tensor: *promoted
  __rshift__.Scalar: *promoted

  # Selection
  where.self: {<<: *promoted, check: pointwise.check_where, out_dtype: exact}
  nan_to_num: {meta: none, output: {dtype: self}, out_dtype: exact}

  # Filling. A backend has only the in-place forms, whose result is `self`.
  zero: {pointwise: true, promote: none, meta: none, writes_expanded: true}
  fill.Scalar: {pointwise: true, promote: none, meta: none, writes_expanded: true}
  fill.Tensor:
    pointwise: true
    promote: none
    check: pointwise.check_fill
    meta: none
    writes_expanded: true
  masked_fill.Scalar:
    check: pointwise.check_masked_fill
    meta: none
    warns_if_expanded: masked_fill_
  masked_fill.Tensor:
    pointwise: true
    promote: none
    check: pointwise.check_masked_fill
    meta: none
    warns_if_expanded: masked_fill_
