# Fused optimizer steps, and the loss scaling of mixed-precision training.
# The foreach operators need no entries: PyTorch's composites call one operator for each tensor.
schema_version: 1

ops:
  _fused_adam: &adam {launcher: {function: optimizers.adam, contiguous: true}}
  _fused_adam.tensor_lr: *adam
  _fused_adamw: &adamw {launcher: {function: optimizers.adamw, contiguous: true}}
  _fused_adamw.tensor_lr: *adamw
  _fused_sgd: &sgd {launcher: {function: optimizers.sgd, contiguous: true}}
  _fused_sgd.tensor_lr: *sgd
  _fused_adagrad: &adagrad {launcher: {function: optimizers.adagrad, contiguous: true}}
  _fused_adagrad.tensor_lr: *adagrad

  _amp_foreach_non_finite_check_and_unscale:
    launcher: {function: optimizers.check_and_unscale, contiguous: true}
  _amp_update_scale: {launcher: optimizers.update_scale}
