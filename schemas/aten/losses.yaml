# Losses and distances.
ops:
  mse_loss: {promote: common, operands: [self, target]}
  mse_loss_backward: {output: {dtype: self}, meta: none}
  smooth_l1_loss: {promote: common, operands: [self, target]}
  smooth_l1_loss_backward: {output: {dtype: self}, meta: none}
  huber_loss: {promote: common, operands: [self, target], meta: none}
  huber_loss_backward: {output: {dtype: self}, meta: none}
  binary_cross_entropy:
    same_dtype: [self, target]
    unsafe_in_autocast: use binary_cross_entropy_with_logits
    meta: none
  binary_cross_entropy_backward:
    same_dtype: [grad_output, self, target]
    output: {like: self}
    meta: none
  nll_loss_forward: {same_dtype: [self, weight]}
  nll_loss_backward: {same_dtype: [grad_output, self, weight]}
  nll_loss2d_forward: {same_dtype: [self, weight], meta: none}
  nll_loss2d_backward:
    same_dtype: [grad_output, self, weight]
    output: {shape: self.shape, dtype: self}
    meta: none
  multi_margin_loss: {same_dtype: [self, weight], meta: none}
  multi_margin_loss_backward: {same_dtype: [grad_output, self, weight], meta: none}
  multilabel_margin_loss_forward: {meta: none}
  multilabel_margin_loss_backward: {meta: none}
  _ctc_loss: {meta: none}
  _ctc_loss.Tensor: {meta: none}
  _ctc_loss_backward: {meta: none}
  _ctc_loss_backward.Tensor: {meta: none}
  _cdist_forward: {same_dtype: [x1, x2], meta: none}
  _cdist_backward: {meta: none}
  _pdist_forward: {meta: none}
  _pdist_backward: {meta: none}
