# Reading and writing by index or mask.
ops:
  index.Tensor: {on_host: [indices]}
  nonzero_static: {check: indexing.check_nonzero_static}
  # The C++ meta functions of index_add and index_reduce select the first slice of their arguments,
  # and so fail if the indexed dimension is empty.
  index_add: {meta: indexing.index_add, structured: false, apart: [index, source]}
  index_reduce: {meta: indexing.index_reduce, structured: false, apart: [index, source]}

  # Every embedding calls index_select, and PyTorch's meta function for it checks nothing.
  index_select: {meta: indexing.index_select, apart: [self, index]}
  take: {apart: [self, index]}

  # The size of these results depends on the data, which PyTorch's meta functions cannot express.
  masked_select:
    check: indexing.check_masked_select
    meta: none
    output: {shape: [None], dtype: self}
    apart: [self, mask]
  nonzero: {meta: none, output: {shape: [None, self.dim()], dtype: int64}, apart: [self]}

  # A backend implements only the in-place forms of the next operators, so the result is `self`.
  _index_put_impl_:
    check: indexing.check_index_put
    meta: none
    on_host: [indices]
    warns_if_expanded: index_put_
    apart: [indices, values]
    # As in `x[x > 0] = x[0]`.
    may_overlap: [values]
  put: {check: indexing.check_put, meta: none, same_dtype: [self, source], apart: [index, source]}
  masked_scatter: {check: indexing.check_masked_scatter, meta: none, same_dtype: [self, source]}
  index_fill.int_Scalar: &fill
    check: indexing.check_index_fill
    meta: none
    warns_if_expanded: index_fill_
    apart: [index]
  index_fill.int_Tensor: *fill

  # Composites, which pass their indices on and so must accept indices on the CPU.
  index_put: {on_host: [indices], reaches: _index_put_impl_}
  _unsafe_index.Tensor: {on_host: [indices]}
  _unsafe_index_put: {on_host: [indices]}
  _unsafe_masked_index: {on_host: [indices]}
  _unsafe_masked_index_put_accumulate: {on_host: [indices]}
