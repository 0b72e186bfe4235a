# Reductions, norms and scans.
ops:
  nansum: {out_dtype: any, meta: none}
  prod:
    output:
      dtype: dtype or (self.dtype if self.is_floating_point() or self.is_complex() else torch.int64)
    meta: none
  trace:
    output: {dtype: self.dtype if self.is_floating_point() or self.is_complex() else torch.int64}
    meta: none
  count_nonzero.dim_IntList: {meta: none}
  var.correction: {out_dtype: cast, meta: none}
  std.correction: {out_dtype: cast, meta: none}
  var_mean.correction: {meta: none}
  std_mean.correction: {meta: none}
  max: {meta: none}
  min: {meta: none}
  _aminmax: {meta: none}
  _aminmax.dim: {meta: none}
  linalg__powsum: {meta: none}
  _logcumsumexp: {meta: none}
  _cummax_helper: {meta: none}
  _cummin_helper: {meta: none}
  segment_reduce: {meta: none}
  _segment_reduce_backward: {meta: none}
