# Random numbers.
ops:
  uniform: {meta: none}
  random: {meta: none}
  random.to: {meta: none}
  random.from: {meta: none}
  randperm.generator: {meta: none}
  multinomial: {meta: none}
  bernoulli: {out_dtype: any, meta: none}
  bernoulli.p: {meta: none}
  bernoulli.Tensor: {pointwise: true, promote: none, meta: none}
  native_dropout: {output: [{like: input}, {like: input, dtype: bool}], meta: none}
  native_dropout_backward: {promote: float, meta: none}
  normal_functional: {meta: none}
  normal.Tensor_float: {meta: none}
  normal.float_Tensor: {meta: none}
  normal.Tensor_Tensor: {meta: none}
  log_normal: {meta: none}
  cauchy: {meta: none}
  exponential: {meta: none}
  geometric: {meta: none}
  poisson: {meta: none}
  binomial: {same_dtype: [count, prob], meta: none}
  _standard_gamma: {meta: none}
  _standard_gamma_grad: {same_dtype: [self, output], meta: none}
  _sample_dirichlet: {meta: none}
  _dirichlet_grad: {same_dtype: [x, alpha, total], meta: none}

  rand: {reaches: uniform_}
  randn: {reaches: normal_}
