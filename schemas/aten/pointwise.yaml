# Arithmetic, elementary functions, comparisons, logic and selection.
ops:
  rsub.Tensor: {pointwise: true, meta: none}
  floor_divide: {pointwise: true, meta: none}
  remainder.Scalar_Tensor: {meta: none}
  abs: {meta: none}
  # A step of float32 is lost when the result is rounded back to a half type.
  nextafter: {widen: false}
  frexp.Tensor:
    pointwise: false
    output: [{like: self}, {like: self, dtype: int32}]
    out_dtype: exact
    meta: none
  angle: {promote: float, meta: none}
  conj_physical: {out_dtype: exact, meta: none}
  complex: {pointwise: true, same_dtype: [real, imag], out_dtype: exact, meta: none}
  polar: {pointwise: true, same_dtype: [abs, angle], out_dtype: exact, meta: none}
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
  isnan: {output: {dtype: bool}, meta: none}
  equal: {pointwise: false, promote: common, meta: none}
  _assert_async: {meta: none}
  _assert_async.msg: {meta: none}
  _functional_assert_async.msg: {meta: none}
  logical_not: {output: {dtype: bool}, meta: none}
  logical_and: {output: {dtype: bool}, meta: none}
  logical_or: {output: {dtype: bool}, meta: none}
  logical_xor: {output: {dtype: bool}, meta: none}
  __lshift__.Tensor: {meta: none}
  __lshift__.Scalar: {meta: none}
  __rshift__.Tensor: {meta: none}
  __rshift__.Scalar: {meta: none}
  where.self: {out_dtype: exact, meta: none}
  nan_to_num: {out_dtype: exact, meta: none}
  zero: {writes_expanded: true, meta: none}
  fill.Scalar: {writes_expanded: true, meta: none}
  fill.Tensor: {pointwise: true, promote: none, writes_expanded: true, meta: none}
  masked_fill.Scalar: {writes_expanded: true, meta: none}
  masked_fill.Tensor: {pointwise: true, promote: none, writes_expanded: true, meta: none}
