# Special functions.
ops:
  logit: {promote: float, meta: none}
  mvlgamma: {promote: float, meta: none}
  polygamma: {operands: [self]}
