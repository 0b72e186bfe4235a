# Tensors made from numbers alone.
ops:
  # PyTorch's meta functions for these are slow to load, or give a range another length than the
  # CPU.
  arange.start_step: {meta: factories.arange, keeps_out_shape: true}
  range.step: {meta: factories.inclusive_range, keeps_out_shape: true}
  linspace: {meta: factories.linspace, keeps_out_shape: true}
  logspace: {meta: factories.logspace, keeps_out_shape: true}
  eye: {meta: factories.square_eye}
  eye.m: {meta: factories.eye}
  tril_indices: {meta: factories.tril_indices}
  triu_indices: {meta: factories.triu_indices}

  full: {reaches: fill_.Scalar}
  full_like: {reaches: fill_.Scalar}
