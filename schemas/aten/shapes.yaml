# Joining, reversing, rotating and masking by position.
ops:
  flip: {output: {like: self}, meta: none}
  roll: {output: {memory_format: [self]}, meta: none}
  repeat_interleave.Tensor: {meta: none}
  unfold_backward: {meta: none}
