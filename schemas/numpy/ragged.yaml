# Rows of different lengths, which offsets delimit: jagged tensors, and the indices of CSR ones.
schema_version: 1

ops:
  _jagged_to_padded_dense_forward: {kernel: ragged.pad, widen: false}
  _padded_dense_to_jagged_forward: {kernel: ragged.unpad, widen: false}
  _convert_indices_from_coo_to_csr: {kernel: ragged.compress_rows, dtypes: [integer]}
  _convert_indices_from_csr_to_coo: {kernel: ragged.expand_rows, dtypes: [integer]}
