# Reductions, norms and scans.
schema_version: 1

ops:
  sum.dim_IntList: {kernel: reductions.sum_}
  nansum: {kernel: reductions.nansum}
  mean.dim: {kernel: reductions.mean}
  prod: {kernel: reductions.prod}
  prod.dim_int: {kernel: reductions.prod_dim}
  trace: {kernel: reductions.trace, widen: false, dtypes: [floating, complex, integer]}
  count_nonzero.dim_IntList: {kernel: reductions.count_nonzero}
  hash_tensor: {kernel: reductions.hash_tensor, dtypes: [floating, integer, bool]}

  var.correction: {kernel: reductions.var, dtypes: [floating, complex]}
  std.correction: {kernel: reductions.std, dtypes: [floating, complex]}
  var_mean.correction: {kernel: reductions.var_mean, dtypes: [floating, complex]}
  std_mean.correction: {kernel: reductions.std_mean, dtypes: [floating, complex]}

  max: {kernel: reductions.max_, dtypes: [floating, integer, bool]}
  min: {kernel: reductions.min_, dtypes: [floating, integer, bool]}
  max.dim: {kernel: reductions.max_dim, dtypes: [floating, integer, bool]}
  min.dim: {kernel: reductions.min_dim, dtypes: [floating, integer, bool]}
  amax: {kernel: reductions.amax, dtypes: [floating, integer, bool]}
  amin: {kernel: reductions.amin, dtypes: [floating, integer, bool]}
  aminmax: {kernel: reductions.aminmax, dtypes: [floating, integer, bool]}
  _aminmax:
    dispatch: {PrivateUse1: torch.aminmax(self)}
  _aminmax.dim:
    dispatch: {PrivateUse1: "torch.aminmax(self, dim=dim, keepdim=keepdim)"}
  argmax: {expr: self.argmax(dim), dtypes: [floating, integer]}
  argmin: {expr: self.argmin(dim), dtypes: [floating, integer]}

  all: {expr: self.all()}
  any: {expr: self.any()}
  all.dim: {kernel: reductions.all_dims}
  any.dim: {kernel: reductions.any_dims}
  all.dims: {kernel: reductions.all_dims}
  any.dims: {kernel: reductions.any_dims}

  linalg_vector_norm: {kernel: norms.vector_norm}
  linalg__powsum: {kernel: norms.powsum, dtypes: [floating, complex]}
  norm.ScalarOpt_dim: {kernel: norms.norm}
  norm.ScalarOpt_dim_dtype: {kernel: norms.norm}
  renorm: {kernel: norms.renorm, dtypes: [floating, complex]}

  cumsum: {kernel: scans.cumsum}
  cumprod: {kernel: scans.cumprod}
  _logcumsumexp: {kernel: scans.logcumsumexp, dtypes: [floating, complex]}
  _cummax_helper: {kernel: scans.cummax, dtypes: [floating, integer, bool]}
  _cummin_helper: {kernel: scans.cummin, dtypes: [floating, integer, bool]}

  segment_reduce: {kernel: segments.segment_reduce, dtypes: [floating]}
  _segment_reduce_backward: {kernel: segments.segment_reduce_backward, dtypes: [floating]}
