# Reading and writing by index or mask, and embeddings.
schema_version: 1

vars:
  reads: &reads {dtypes: [floating, integer, bool, complex64]}
  # when_empty: indices must be checked even if the tensor that they index is empty.
  writes: &writes {<<: *reads, inplace_safe: true, when_empty: true}
  reduces: &reduces {<<: *writes, dtypes: [floating, uint8, int8, int16, int32, int64, bool]}
  by_rows: &by_rows {dtypes: [floating]}

ops:
  index.Tensor: {launcher: {function: indexing.index, <<: *reads}}
  _index_put_impl_: {launcher: {function: indexing.index_put, <<: *writes}}
  index_select: {launcher: {function: scatter.index_select, when_empty: true, <<: *reads}}
  gather: {launcher: {function: scatter.gather, <<: *reads}}
  take: {launcher: {function: indexing.take, <<: *reads}}
  put: {launcher: {function: indexing.put, <<: *writes}}
  masked_select: {launcher: {function: indexing.masked_select, <<: *reads}}
  masked_scatter: {launcher: {function: indexing.masked_scatter, <<: *writes}}
  nonzero: {launcher: indexing.nonzero}
  nonzero_static: {launcher: indexing.nonzero_static}

  scatter.src: {launcher: {function: scatter.scatter, <<: *writes}}
  scatter.value: {launcher: {function: scatter.scatter_value, <<: *writes}}
  scatter.reduce: {launcher: {function: scatter.scatter, <<: *reduces}}
  scatter.value_reduce: {launcher: {function: scatter.scatter_value, <<: *reduces}}
  scatter_add: {launcher: {function: scatter.scatter_add, <<: *reduces}}
  scatter_reduce.two: {launcher: {function: scatter.scatter, <<: *reduces}}
  index_add: {launcher: {function: scatter.index_add, <<: *reduces}}
  index_reduce: {launcher: {function: scatter.index_reduce, <<: *reduces}}
  index_copy: {launcher: {function: scatter.index_reduce, <<: *writes}}
  index_fill.int_Scalar: {launcher: {function: scatter.index_fill, <<: *writes}}
  index_fill.int_Tensor: {launcher: {function: scatter.index_fill, <<: *writes}}

  embedding_dense_backward: {launcher: {function: embedding.embedding_backward, <<: *by_rows}}
  embedding_renorm_:
    launcher: {function: embedding.embedding_renorm, inplace_safe: true, <<: *by_rows}
  _embedding_bag: {launcher: {function: embedding.embedding_bag, <<: *by_rows}}
  _embedding_bag_forward_only: {launcher: {function: embedding.embedding_bag, <<: *by_rows}}
  _embedding_bag_backward: {launcher: {function: embedding.embedding_bag_backward, <<: *by_rows}}
  _embedding_bag_dense_backward:
    launcher: {function: embedding.embedding_bag_dense_backward, <<: *by_rows}
  _embedding_bag_per_sample_weights_backward:
    launcher: {function: embedding.per_sample_weights_backward, <<: *by_rows}
