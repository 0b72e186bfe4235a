# Special functions. Integer operands become floating.
schema_version: 1

ops:
  # The error function and the normal distribution
  erf: {formula: erf(self)}
  erfc: {formula: erfc(self)}

  # The gamma function
  lgamma: {formula: lgamma(self)}
