# Tensors made from numbers alone.
schema_version: 1

ops:
  arange.start_step: {kernel: factories.arange, dtypes: [floating, integer]}
  range.step: {kernel: factories.inclusive_range, dtypes: [floating, integer]}
  linspace: {kernel: factories.linspace, dtypes: [floating, complex, integer]}
  logspace: {kernel: factories.logspace, dtypes: [floating, complex, integer]}
  eye: {kernel: factories.square_eye}
  eye.m: {kernel: factories.eye}
  tril_indices: {kernel: factories.tril_indices}
  triu_indices: {kernel: factories.triu_indices}
