# Tensors made from numbers alone.
schema_version: 1

ops:
  arange.start_step: {kernel: factories.progression, dtypes: [floating, integer]}
  range.step: {kernel: factories.progression, dtypes: [floating, integer]}
  linspace: {kernel: factories.linspace, dtypes: [floating, complex, integer]}
  logspace: {kernel: factories.logspace, dtypes: [floating, complex, integer]}
  eye: {kernel: factories.eye, widen: false}
  eye.m: {kernel: factories.eye, widen: false}
  tril_indices: {kernel: factories.tril_indices}
  triu_indices: {kernel: factories.triu_indices}
