# Tensors made from numbers alone.
ops:
  arange.start_step: {keeps_out_shape: true, meta: none}
  range.step: {keeps_out_shape: true, meta: none}
  linspace: {keeps_out_shape: true, meta: none}
  logspace: {keeps_out_shape: true, meta: none}
  eye: {meta: none}
  eye.m: {meta: none}
  tril_indices: {meta: none}
  triu_indices: {meta: none}

  full: {reaches: fill_.Scalar}
  full_like: {reaches: fill_.Scalar}
