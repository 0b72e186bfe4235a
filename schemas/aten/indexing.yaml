# Reading and writing by index or mask.
ops:
  index.Tensor: {on_host: [indices]}
  _index_put_impl_: {on_host: [indices], writes_expanded: true, meta: none}
  index_select: {meta: none}
  take: {meta: none}
  put: {same_dtype: [self, source], meta: none}
  masked_select: {meta: none}
  masked_scatter: {same_dtype: [self, source], meta: none}
  nonzero: {meta: none, output: {shape: [None, self.dim()], dtype: int64}}
  nonzero_static: {meta: none}
  # The meta functions of index_add and index_reduce refuse a meta result beside real inputs.
  index_add: {meta_inputs: true}
  index_reduce: {meta_inputs: true}
  index_fill.int_Scalar: {writes_expanded: true, meta: none}
  index_fill.int_Tensor: {writes_expanded: true, meta: none}

  index_put: {on_host: [indices], reaches: _index_put_impl_}
  _unsafe_index.Tensor: {on_host: [indices]}
  _unsafe_index_put: {on_host: [indices]}
  _unsafe_masked_index: {on_host: [indices]}
  _unsafe_masked_index_put_accumulate: {on_host: [indices]}
