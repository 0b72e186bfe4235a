# Reading and writing by index or mask. With `widen: false`, half types are not converted to float32
# for the kernel, which converts only the elements that it computes with.
schema_version: 1

ops:
  index.Tensor: {kernel: indexing.index, widen: false}
  _index_put_impl_: {kernel: indexing.index_put, widen: false, inplace_safe: true}
  index_select: {kernel: scatter.index_select, widen: false}
  gather: {kernel: scatter.gather, widen: false}
  take: {kernel: indexing.take, widen: false}
  put: {kernel: indexing.put, widen: false, inplace_safe: true}
  masked_select: {kernel: indexing.masked_select, widen: false}
  masked_scatter: {kernel: indexing.masked_scatter, widen: false, inplace_safe: true}
  nonzero: {kernel: indexing.nonzero, output: {memory_format: torch.preserve_format}}
  nonzero_static: {kernel: indexing.nonzero_static}

  scatter.src: {kernel: scatter.scatter, widen: false, inplace_safe: true}
  scatter.value: {kernel: scatter.scatter_value, widen: false, inplace_safe: true}
  scatter.reduce: {kernel: scatter.scatter, widen: false, inplace_safe: true}
  scatter.value_reduce: {kernel: scatter.scatter_value, widen: false, inplace_safe: true}
  scatter_add: {kernel: scatter.scatter_add, widen: false, inplace_safe: true}
  scatter_reduce.two: {kernel: scatter.scatter, widen: false, inplace_safe: true}
  index_add: {kernel: scatter.index_add, widen: false, inplace_safe: true}
  index_reduce:
    kernel: scatter.index_reduce
    dtypes: [floating, integer, bool]
    widen: false
    inplace_safe: true
  index_copy: {kernel: scatter.index_copy, widen: false, inplace_safe: true}
  index_fill.int_Scalar: {kernel: scatter.index_fill, widen: false, inplace_safe: true}
  index_fill.int_Tensor: {kernel: scatter.index_fill_tensor, widen: false, inplace_safe: true}
