# Losses and distances. The losses that are missing here are composites in PyTorch.
schema_version: 1

ops:
  mse_loss: {kernel: losses.mse, dtypes: [floating]}
  mse_loss_backward: {kernel: losses.mse_backward, dtypes: [floating]}
  smooth_l1_loss: {kernel: losses.smooth_l1, dtypes: [floating]}
  smooth_l1_loss_backward: {kernel: losses.smooth_l1_backward, dtypes: [floating]}
  huber_loss: {kernel: losses.huber, dtypes: [floating]}
  huber_loss_backward: {kernel: losses.huber_backward, dtypes: [floating]}
  binary_cross_entropy: {kernel: losses.binary_cross_entropy, dtypes: [floating]}
  binary_cross_entropy_backward: {kernel: losses.binary_cross_entropy_backward, dtypes: [floating]}

  nll_loss_forward: {kernel: losses.nll, widen: false, dtypes: [floating]}
  nll_loss_backward: {kernel: losses.nll_backward, widen: false, dtypes: [floating]}
  nll_loss2d_forward: {kernel: losses.nll, widen: false, dtypes: [floating]}
  nll_loss2d_backward: {kernel: losses.nll_backward, widen: false, dtypes: [floating]}
  multi_margin_loss: {kernel: losses.multi_margin, dtypes: [float32, float64]}
  multi_margin_loss_backward: {kernel: losses.multi_margin_backward, dtypes: [float32, float64]}
  multilabel_margin_loss_forward: {kernel: losses.multilabel_margin, dtypes: [float32, float64]}
  multilabel_margin_loss_backward:
    kernel: losses.multilabel_margin_backward
    dtypes: [float32, float64]

  _ctc_loss: {kernel: ctc.ctc_loss, dtypes: [float32, float64]}
  _ctc_loss.Tensor: {kernel: ctc.ctc_loss, dtypes: [float32, float64]}
  _ctc_loss_backward: {kernel: ctc.ctc_loss_backward, dtypes: [float32, float64]}
  _ctc_loss_backward.Tensor: {kernel: ctc.ctc_loss_backward, dtypes: [float32, float64]}

  _cdist_forward: {kernel: distance.cdist, dtypes: [float32, float64]}
  _cdist_backward: {kernel: distance.cdist_backward, dtypes: [float32, float64]}
  _pdist_forward: {kernel: distance.pdist, dtypes: [float32, float64]}
  _pdist_backward: {kernel: distance.pdist_backward, dtypes: [float32, float64]}
