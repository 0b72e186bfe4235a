# Reading and writing by index or mask.
ops:
  index.Tensor: {on_host: [indices]}
  nonzero_static: {check: indexing.check_nonzero_static}
  # The meta functions of index_add and index_reduce refuse a meta result beside real inputs.
  index_add: {meta_inputs: true}
  index_reduce: {meta_inputs: true}

  # Every embedding calls it, and PyTorch's meta function checks nothing.
  index_select: {meta: indexing.index_select}

  # PyTorch's meta functions cannot leave a size open.
  masked_select:
    check: indexing.check_masked_select
    meta: none
    output: {shape: [None], dtype: self}
  nonzero: {meta: none, output: {shape: [None, self.dim()], dtype: int64}}

  # A backend serves these only in place, so the result is `self`.
  _index_put_impl_:
    check: indexing.check_index_put
    meta: none
    on_host: [indices]
    writes_expanded: true
  put: {check: indexing.check_put, meta: none, same_dtype: [self, source]}
  masked_scatter: {check: indexing.check_masked_scatter, meta: none, same_dtype: [self, source]}
  index_fill.int_Scalar: {check: indexing.check_index_fill, meta: none, writes_expanded: true}
  index_fill.int_Tensor: {check: indexing.check_index_fill, meta: none, writes_expanded: true}

  # Composites.
  index_put: {on_host: [indices], reaches: _index_put_impl_}
  _unsafe_index.Tensor: {on_host: [indices]}
  _unsafe_index_put: {on_host: [indices]}
  _unsafe_masked_index: {on_host: [indices]}
  _unsafe_masked_index_put_accumulate: {on_host: [indices]}
