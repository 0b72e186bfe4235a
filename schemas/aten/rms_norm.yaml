# PyTorch's own composite serves `_fused_rms_norm`. A kernel for it brings backward here.
ops:
  _fused_rms_norm_backward: {meta: none, composite: rms_norm.backward}
