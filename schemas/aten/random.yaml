# Random numbers.
#
# Every model initialises its weights with these operators. PyTorch's meta functions for them are
# slow to load, and check few of the parameters. The kernel checks parameters that are tensors.
ops:
  # A backend has only the in-place forms of these, whose result is `self`.
  uniform: {check: random.check_uniform, meta: none}
  random: {meta: none}
  random.to: {check: random.check_random_below, meta: none}
  random.from: {check: random.check_random_between, meta: none}
  bernoulli.p: {check: random.check_bernoulli, meta: none}
  bernoulli.Tensor: {pointwise: true, promote: none, check: random.check_bernoulli, meta: none}
  normal_functional: {check: random.check_normal_like, meta: none}
  log_normal: {check: random.check_log_normal, meta: none}
  cauchy: {check: random.check_cauchy, meta: none}
  exponential: {check: random.check_exponential, meta: none}
  geometric: {check: random.check_geometric, meta: none}

  # Choices
  randperm.generator: {check: random.check_randperm, meta: none, output: {shape: [n]}}
  multinomial:
    check: random.check_multinomial
    meta: none
    output: {shape: '(*self.shape[:-1], num_samples)', dtype: int64}
  bernoulli: {meta: none, output: &contiguous {shape: self.shape, dtype: self}, out_dtype: any}
  # The mask is boolean, as fake tensors predict, although the CPU's is not for an empty input.
  native_dropout:
    check: random.check_dropout
    meta: none
    output: [{like: input}, {like: input, dtype: bool}]
  native_dropout_backward: {promote: float, meta: random.dropout_backward}

  # Distributions whose parameters are tensors
  normal.Tensor_float:
    check: random.check_normal
    meta: none
    output: {shape: mean.shape, dtype: mean}
  normal.float_Tensor:
    check: random.check_normal
    meta: none
    output: {shape: std.shape, dtype: std}
  normal.Tensor_Tensor:
    check: random.check_normal
    meta: none
    output: {broadcast: [mean, std], dtype: mean}
  poisson: {meta: none, output: *contiguous}
  binomial: {same_dtype: [count, prob], meta: none, output: {broadcast: [count, prob]}}
  _standard_gamma: {meta: none, output: *contiguous}
  _standard_gamma_grad:
    same_dtype: [self, output]
    meta: none
    output: {broadcast: [self, output]}
  _sample_dirichlet: {meta: none, output: *contiguous}
  _dirichlet_grad:
    same_dtype: [x, alpha, total]
    meta: none
    output: {broadcast: [x, alpha, total]}

  rand: {reaches: uniform_}
  randn: {reaches: normal_}
