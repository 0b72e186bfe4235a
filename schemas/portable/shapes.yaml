# Joining, reversing, rotating, repeating and masking by position.
schema_version: 1

vars:
  moves: &moves {dtypes: [floating, integer, bool, complex64]}
  copies: &copies {dtypes: [floating, integer, bool, complex64, complex128]}

ops:
  cat: {launcher: {function: shapes.cat, <<: *copies}}
  flip: {launcher: {function: shapes.flip, <<: *moves}}
  roll: {launcher: {function: shapes.roll, <<: *copies}}
  tril: {launcher: {function: shapes.tril, inplace_safe: true, <<: *moves}}
  triu: {launcher: {function: shapes.triu, inplace_safe: true, <<: *moves}}
  repeat_interleave.Tensor: {launcher: {function: shapes.repeat_interleave, dtypes: [int32, int64]}}
  unfold_backward: {launcher: {function: shapes.unfold_backward, dtypes: [floating]}}
