# Losses and distances. The losses that are missing here are composites in PyTorch.
schema_version: 1

vars:
  strided: &strided {dtypes: [floating]}
  packed: &packed {dtypes: [floating], contiguous: true}
  wide: &wide {dtypes: [float32, float64], contiguous: true}

ops:
  mse_loss: {launcher: {function: regression.mse, <<: *strided}}
  mse_loss_backward: {launcher: {function: regression.mse_backward, <<: *strided}}
  smooth_l1_loss: {launcher: {function: regression.smooth_l1, <<: *strided}}
  smooth_l1_loss_backward: {launcher: {function: regression.smooth_l1_backward, <<: *strided}}
  huber_loss: {launcher: {function: regression.huber, <<: *strided}}
  huber_loss_backward: {launcher: {function: regression.huber_backward, <<: *strided}}
  binary_cross_entropy: {launcher: {function: regression.binary_cross_entropy, <<: *strided}}
  binary_cross_entropy_backward:
    launcher: {function: regression.binary_cross_entropy_backward, <<: *strided}

  nll_loss_forward: {launcher: {function: classification.nll, <<: *packed}}
  nll_loss_backward: {launcher: {function: classification.nll_backward, <<: *packed}}
  nll_loss2d_forward: {launcher: {function: classification.nll, <<: *packed}}
  nll_loss2d_backward: {launcher: {function: classification.nll_backward, <<: *packed}}
  multi_margin_loss: {launcher: {function: classification.multi_margin, <<: *wide}}
  multi_margin_loss_backward: {launcher: {function: classification.multi_margin_backward, <<: *wide}}
  multilabel_margin_loss_forward: {launcher: {function: classification.multilabel_margin, <<: *wide}}
  multilabel_margin_loss_backward:
    launcher: {function: classification.multilabel_margin_backward, <<: *wide}

  _ctc_loss: {launcher: {function: ctc.ctc_loss, <<: *wide}}
  _ctc_loss.Tensor: {launcher: {function: ctc.ctc_loss, <<: *wide}}
  _ctc_loss_backward: {launcher: {function: ctc.ctc_loss_backward, <<: *wide}}
  _ctc_loss_backward.Tensor: {launcher: {function: ctc.ctc_loss_backward, <<: *wide}}

  _cdist_forward: {launcher: {function: distance.cdist, <<: *wide}}
  _cdist_backward: {launcher: {function: distance.cdist_backward, <<: *wide}}
  _pdist_forward: {launcher: {function: distance.pdist, <<: *wide}}
  _pdist_backward: {launcher: {function: distance.pdist_backward, <<: *wide}}
