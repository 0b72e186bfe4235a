# Losses and distances. PyTorch composes those that are not here of other operators.
schema_version: 1

ops:
  mse_loss: {kernel: losses.mse, dtypes: [floating], promote: common, operands: [self, target]}
  mse_loss_backward: {kernel: losses.mse_backward, dtypes: [floating], output: {dtype: self}}
  smooth_l1_loss:
    kernel: losses.smooth_l1
    dtypes: [floating]
    promote: common
    operands: [self, target]
  smooth_l1_loss_backward:
    kernel: losses.smooth_l1_backward
    dtypes: [floating]
    output: {dtype: self}
  huber_loss:
    kernel: losses.huber
    dtypes: [floating]
    promote: common
    operands: [self, target]
    output: {memory_format: torch.preserve_format}
  huber_loss_backward: {kernel: losses.huber_backward, dtypes: [floating], output: {dtype: self}}
  binary_cross_entropy:
    kernel: losses.binary_cross_entropy
    dtypes: [floating]
    same_dtype: [self, target]
    output: {memory_format: torch.preserve_format}
  binary_cross_entropy_backward:
    kernel: losses.binary_cross_entropy_backward
    dtypes: [floating]
    same_dtype: [grad_output, self, target]
    output: {like: self}

  nll_loss_forward: {kernel: losses.nll, dtypes: [floating], same_dtype: [self, weight]}
  nll_loss_backward:
    kernel: losses.nll_backward
    dtypes: [floating]
    same_dtype: [grad_output, self, weight]
  nll_loss2d_forward: {kernel: losses.nll2d, dtypes: [floating], same_dtype: [self, weight]}
  nll_loss2d_backward:
    kernel: losses.nll_backward
    dtypes: [floating]
    same_dtype: [grad_output, self, weight]
    output: {shape: self.shape, dtype: self}
  multi_margin_loss:
    kernel: losses.multi_margin
    dtypes: [float32, float64]
    same_dtype: [self, weight]
  multi_margin_loss_backward:
    kernel: losses.multi_margin_backward
    dtypes: [float32, float64]
    same_dtype: [grad_output, self, weight]
  multilabel_margin_loss_forward: {kernel: losses.multilabel_margin, dtypes: [float32, float64]}
  multilabel_margin_loss_backward:
    kernel: losses.multilabel_margin_backward
    dtypes: [float32, float64]

  _ctc_loss: {kernel: ctc.ctc_loss, dtypes: [float32, float64]}
  _ctc_loss.Tensor: {kernel: ctc.ctc_loss, dtypes: [float32, float64]}
  _ctc_loss_backward: {kernel: ctc.ctc_loss_backward, dtypes: [float32, float64]}
  _ctc_loss_backward.Tensor: {kernel: ctc.ctc_loss_backward, dtypes: [float32, float64]}

  _cdist_forward: {kernel: distance.cdist, dtypes: [float32, float64], same_dtype: [x1, x2]}
  _cdist_backward: {kernel: distance.cdist_backward, dtypes: [float32, float64]}
  _pdist_forward: {kernel: distance.pdist, dtypes: [float32, float64]}
  _pdist_backward: {kernel: distance.pdist_backward, dtypes: [float32, float64]}
