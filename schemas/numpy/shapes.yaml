# Joining, reversing, rotating and masking by position.
schema_version: 1

ops:
  cat: {kernel: shapes.cat, widen: false}
  flip: {kernel: shapes.flip, widen: false}
  roll: {kernel: shapes.roll, widen: false}
  tril: {kernel: shapes.tril, widen: false, inplace_safe: true}
  triu: {kernel: shapes.triu, widen: false, inplace_safe: true}
  repeat_interleave.Tensor: {kernel: shapes.repeat_interleave, dtypes: [int32, int64]}
  unfold_backward: {kernel: shapes.unfold_backward}
