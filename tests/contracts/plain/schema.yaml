# Overrides as a newcomer writes them, with nothing inherited and no rule of any kind.
schema_version: 1
backend: {name: plain}
fallback: allow

ops:
  # NumPy gives these another dtype than PyTorch does.
  dot: {expr: (self * tensor).sum()}
  trace: {expr: np.trace(self)}
  prod: {expr: np.prod(self)}
  nansum: {expr: "np.nansum(self, axis=dim)"}
  count_nonzero.dim_IntList: {expr: "(self != 0).sum(dim or None, np.int32)"}
  logical_and: {expr: self * other != 0}
  abs: {expr: np.sqrt(self * self.conj()).real}
  angle: {expr: np.angle(self)}
  searchsorted.Tensor: {expr: "np.searchsorted(sorted_sequence, self)"}
  bucketize.Tensor: {expr: "np.searchsorted(boundaries, self)"}
  histc: {expr: "np.histogram(self, bins)[0]"}
  median: {expr: np.median(self)}
  tril_indices: {expr: "np.array(np.tril_indices(row, offset, col))"}
  # These drop or keep a dimension that they should not.
  var.correction: {expr: "self.var(dim, ddof=1)"}
  max: {expr: "self.max(keepdims=True)"}
  kthvalue: {expr: "(np.sort(self, dim).take(k - 1, dim), np.argsort(self, dim).take(k - 1, dim))"}
  index_select: {expr: "self.take(index, dim)"}
  # NumPy accepts arguments that PyTorch refuses.
  flip: {expr: "np.flip(self, dims)"}
  masked_fill.Scalar: {expr: "np.where(mask, value, self)"}
  where.self: {expr: "np.where(condition, self, other)"}
  # These are not in the built-in set, so only PyTorch's meta functions describe them.
  isinf: {expr: np.isinf(self) * 1.0}
  diag_embed: {expr: np.diag(self) * 1.0}
  rot90: {expr: "np.rot90(self, k, dims).ravel()"}
  # This entry's `output` is wrong, and the contract overrules it.
  roll: {expr: "np.roll(self, shifts, dims)", output: {like: self, dtype: float64}}
  max.dim: {expr: "(self.max(dim), None)"}
  equal: {expr: self == other}
