# Joining, reversing, rotating and masking by position.
ops:
  # Everyday operators, whose meta functions in PyTorch are slow to load.
  flip: {check: shapes.check_flip, meta: none, output: {like: self}}
  roll: {meta: shapes.roll, output: {memory_format: [self]}}
  unfold_backward: {meta: shapes.unfold_backward}

  narrow_copy: {on_cpu: shapes.narrow_copy_on_cpu}

  # Models often apply tril_ or triu_ to a mask that was expanded over the batch.
  tril: {writes_expanded: true}
  triu: {writes_expanded: true}

  # Without `output_size` the length depends on the data, and PyTorch's meta function raises.
  repeat_interleave.Tensor:
    check: shapes.check_repeat_interleave
    meta: none
    output: {shape: [output_size if repeats.numel() else 0], dtype: repeats}
