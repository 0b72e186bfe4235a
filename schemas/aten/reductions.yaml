# Reductions, norms and scans.
ops:
  # These checks are missing from the C++ meta functions: the CPU makes them in its kernels.
  mean.dim: {check: reductions.check_mean}
  hash_tensor: {check: reductions.check_hash}
  renorm: {check: reductions.check_renorm}

  # Everyday operators, whose meta functions in PyTorch are slow to load.
  prod: {meta: reductions.prod}
  trace: {meta: reductions.trace}
  count_nonzero.dim_IntList: {meta: reductions.count_nonzero}
  var.correction: {meta: reductions.spread, out_dtype: cast}
  std.correction: {meta: reductions.spread, out_dtype: cast}
  var_mean.correction: {meta: reductions.spread_and_mean}
  std_mean.correction: {meta: reductions.spread_and_mean}
  max: {meta: reductions.extreme}
  min: {meta: reductions.extreme}
  linalg__powsum: {meta: reductions.powsum}

  # PyTorch's meta function for nansum ignores that the dtype of `out` is the dtype of the sum.
  nansum: {meta: reductions.nansum}
  # PyTorch's meta functions for segment_reduce check nothing, and the forward one takes the wrong
  # dimensions from `data`.
  segment_reduce: {meta: reductions.segment_reduce}
  _segment_reduce_backward: {meta: reductions.segment_reduce_backward}

  # PyTorch has no meta functions for these.
  _aminmax: {meta: reductions.extremes}
  _aminmax.dim: {meta: reductions.extremes}
  _logcumsumexp: {meta: reductions.scan}
  # The composites cummax and cummin check the arguments and allocate the results for these helpers.
  _cummax_helper: {meta: none}
  _cummin_helper: {meta: none}
