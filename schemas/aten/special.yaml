# Special functions.
ops:
  # These are pointwise, so stating the dtype avoids PyTorch's meta functions, which are slow to
  # load.
  logit: &floating {promote: float, meta: none, output: {dtype: 'torch.result_type(self, 1.0)'}}
  mvlgamma: {<<: *floating, check: special.check_mvlgamma}

  polygamma: {operands: [self]}
