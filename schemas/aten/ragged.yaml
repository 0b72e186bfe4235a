# Rows of different lengths, which offsets delimit: jagged tensors, and the indices of CSR ones.
ops:
  # PyTorch's meta function for padding checks little, and it has none for the inverse.
  _jagged_to_padded_dense_forward: {meta: ragged.padded}
  _padded_dense_to_jagged_forward:
    check: ragged.check_unpadding
    meta: none
    output:
      shape: "([None] if total_L is None else [total_L]) + [*dense.shape[2:]]"
      dtype: dense
