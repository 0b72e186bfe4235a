# Fused optimizer steps, and the loss scaling of mixed-precision training.
schema_version: 1

ops:
  _fused_adam: {kernel: optimizers.adam}
  _fused_adam.tensor_lr: {kernel: optimizers.adam}
  _fused_adamw: {kernel: optimizers.adamw}
  _fused_adamw.tensor_lr: {kernel: optimizers.adamw}
  _fused_sgd: {kernel: optimizers.sgd}
  _fused_sgd.tensor_lr: {kernel: optimizers.sgd}
  _fused_adagrad: {kernel: optimizers.adagrad}
  _fused_adagrad.tensor_lr: {kernel: optimizers.adagrad}

  _amp_foreach_non_finite_check_and_unscale: {kernel: optimizers.check_and_unscale}
  _amp_update_scale: {kernel: optimizers.update_scale}
