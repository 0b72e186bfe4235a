# Special functions.
ops:
  # These are pointwise, so a dtype completes them without PyTorch's slow meta functions.
  logit: &floating {promote: float, meta: none, output: {dtype: 'torch.result_type(self, 1.0)'}}
  mvlgamma: {<<: *floating, check: special.check_mvlgamma}

  polygamma: {operands: [self]}
