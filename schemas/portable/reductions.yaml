# Reductions and vector norms.
schema_version: 1

ops:
  sum.dim_IntList: {launcher: sums.sum_}
  nansum: {launcher: sums.nansum}
  mean.dim: {launcher: sums.mean}
  prod: {launcher: sums.prod}
  prod.dim_int: {launcher: sums.prod_dim}
  trace: {launcher: {function: sums.trace, dtypes: [floating, integer]}}
  count_nonzero.dim_IntList: {launcher: sums.count_nonzero}
  hash_tensor: {launcher: hashing.hash_tensor}

  var.correction: {launcher: {function: moments.var, dtypes: [floating]}}
  std.correction: {launcher: {function: moments.std, dtypes: [floating]}}
  var_mean.correction: {launcher: {function: moments.var_mean, dtypes: [floating]}}
  std_mean.correction: {launcher: {function: moments.std_mean, dtypes: [floating]}}

  linalg_vector_norm: {launcher: {function: vector_norms.vector_norm, dtypes: [floating]}}
  linalg__powsum: {launcher: {function: vector_norms.powsum, dtypes: [floating]}}
  norm.ScalarOpt_dim: {launcher: {function: vector_norms.norm, dtypes: [floating]}}
  norm.ScalarOpt_dim_dtype: {launcher: {function: vector_norms.norm, dtypes: [floating]}}
  renorm: {launcher: {function: vector_norms.renorm, dtypes: [floating], inplace_safe: true}}

  max: {launcher: extremes.amax}
  min: {launcher: extremes.amin}
  amax: {launcher: extremes.amax}
  amin: {launcher: extremes.amin}
  aminmax: {launcher: extremes.aminmax}
  _aminmax: {launcher: extremes.aminmax}
  _aminmax.dim: {launcher: extremes.aminmax}
  max.dim: {launcher: extremes.max_dim}
  min.dim: {launcher: extremes.min_dim}
  argmax: {launcher: {function: extremes.argmax, dtypes: [floating, integer]}}
  argmin: {launcher: {function: extremes.argmin, dtypes: [floating, integer]}}

  all: {launcher: extremes.all_}
  all.dim: {launcher: extremes.all_}
  all.dims: {launcher: extremes.all_}
  any: {launcher: extremes.any_}
  any.dim: {launcher: extremes.any_}
  any.dims: {launcher: extremes.any_}

  segment_reduce:
    launcher: {function: segments.segment_reduce, dtypes: [floating], contiguous: true}
  _segment_reduce_backward:
    launcher: {function: segments.segment_reduce_backward, dtypes: [floating], contiguous: true}
