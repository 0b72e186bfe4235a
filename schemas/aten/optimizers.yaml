# Fused optimizer steps, and the loss scaling of mixed-precision training.
ops:
  # These operators return nothing. The kernel checks their lists: the contract's verdict is cached
  # by argument values, and a scheduler's new `lr` would miss that cache at every step.
  _fused_adam: {meta: none}
  _fused_adam.tensor_lr: {meta: none}
  _fused_adamw: {meta: none}
  _fused_adamw.tensor_lr: {meta: none}
  _fused_sgd: {meta: none}
  _fused_sgd.tensor_lr: {meta: none}
  _fused_adagrad: {meta: none}
  _fused_adagrad.tensor_lr: {meta: none}

  _amp_foreach_non_finite_check_and_unscale: {check: optimizers.check_unscale, meta: none}
  _amp_update_scale: {check: optimizers.check_update_scale, meta: none}
