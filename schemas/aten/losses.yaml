# Losses and distances.
ops:
  mse_loss: {promote: common, operands: [self, target]}
  smooth_l1_loss: {promote: common, operands: [self, target]}
  nll_loss_forward: {same_dtype: [self, weight]}
  nll_loss_backward: {same_dtype: [grad_output, self, weight], check: losses.check_nll_backward}

  # PyTorch's meta functions for these promote the result, where the CPU keeps the input's dtype.
  mse_loss_backward: {meta: losses.regression_backward}
  smooth_l1_loss_backward: {meta: losses.regression_backward}
  huber_loss:
    promote: common
    operands: [self, target]
    meta: losses.huber
    output: {memory_format: self if not reduction and self.dim() >= target.dim() else None}
  huber_loss_backward: {same_dtype: [grad_output, self, target], meta: losses.regression_backward}
  binary_cross_entropy:
    same_dtype: [self, target]
    unsafe_in_autocast: use binary_cross_entropy_with_logits
    meta: losses.binary_cross_entropy
    output: {memory_format: None if reduction else self}
  binary_cross_entropy_backward:
    same_dtype: [grad_output, self, target]
    check: losses.check_binary_cross_entropy_backward
    meta: none
    output: {like: self}

  # These are common in models, so they avoid PyTorch's Python meta functions, which are slow to
  # load.
  nll_loss2d_forward: {same_dtype: [self, weight], meta: losses.nll2d}
  nll_loss2d_backward: {same_dtype: [grad_output, self, weight], meta: losses.nll2d_backward}

  # PyTorch's meta functions for the margin losses give an unbatched loss an extra dimension, and it
  # has none for their gradients.
  multi_margin_loss: {same_dtype: [self, weight], meta: losses.multi_margin}
  multi_margin_loss_backward:
    same_dtype: [grad_output, self, weight]
    meta: losses.multi_margin_backward
  multilabel_margin_loss_forward: {meta: losses.multilabel_margin}
  multilabel_margin_loss_backward: {meta: losses.multilabel_margin_backward}

  # PyTorch has a meta function only for the `_ctc_loss` that takes its lengths as lists.
  _ctc_loss: {check: losses.check_ctc}
  _ctc_loss.Tensor:
    check: losses.check_ctc
    meta: none
    output:
      - {shape: ["log_probs.shape[1]"], dtype: log_probs}
      - {shape: ["log_probs.shape[1]", "log_probs.shape[0]", None], dtype: log_probs}
  _ctc_loss_backward: {meta: losses.ctc_backward}
  _ctc_loss_backward.Tensor: {meta: losses.ctc_backward}

  _cdist_forward: {same_dtype: [x1, x2]}
  _cdist_backward: {check: losses.check_cdist_backward}
  _pdist_forward: {check: losses.check_pdist}
  _pdist_backward: {check: losses.check_pdist_backward}
