# Tensors made from numbers alone.
schema_version: 1

vars:
  ranges: &ranges {dtypes: [floating, uint8, int8, int16, int32, int64], contiguous: true}

ops:
  arange.start_step: {launcher: {function: factories.progression, <<: *ranges}}
  range.step: {launcher: {function: factories.progression, <<: *ranges}}
  linspace: {launcher: {function: factories.linspace, <<: *ranges}}
  logspace: {launcher: {function: factories.logspace, <<: *ranges}}
  eye: {launcher: factories.eye}
  eye.m: {launcher: factories.eye}
  tril_indices: {launcher: factories.tril_indices}
  triu_indices: {launcher: factories.triu_indices}
