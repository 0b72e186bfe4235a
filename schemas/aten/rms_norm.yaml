# By default PyTorch's composite serves `_fused_rms_norm`. Once a backend has a kernel for it,
# autograd calls `_fused_rms_norm_backward`, so that operator gets a composite here.
ops:
  _fused_rms_norm: {meta: normalization.rms_norm}
  _fused_rms_norm_backward: {meta: normalization.rms_norm_backward, composite: rms_norm.backward}
