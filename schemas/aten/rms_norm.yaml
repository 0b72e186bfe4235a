# PyTorch's own composite serves `_fused_rms_norm`. A kernel for it brings backward here.
ops:
  _fused_rms_norm: {meta: normalization.rms_norm}
  _fused_rms_norm_backward: {meta: normalization.rms_norm_backward, composite: rms_norm.backward}
