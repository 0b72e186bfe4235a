# Tensors made from numbers alone.
schema_version: 1

ops:
  arange.start_step: {kernel: factories.progression, dtypes: [floating, integer]}
  range.step: {kernel: factories.progression, dtypes: [floating, integer]}
  linspace: {kernel: factories.linspace, dtypes: [floating, complex, integer]}
  logspace: {kernel: factories.logspace, dtypes: [floating, complex, integer]}
  eye: {expr: 'np.eye(n, dtype=np.bool_)'}
  eye.m: {expr: 'np.eye(n, m, dtype=np.bool_)'}
  tril_indices: {kernel: factories.tril_indices}
  triu_indices: {kernel: factories.triu_indices}
