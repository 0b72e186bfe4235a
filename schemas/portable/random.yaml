# Random numbers. They have PyTorch's distributions, but a seed gives other values than on the CPU.
schema_version: 1

ops:
  uniform:
    launcher:
      <<: &overwriting {contiguous: true, inplace_safe: true, dtypes: [floating]}
      function: sampling.uniform
      dtypes: [floating, complex]
  random:
    launcher: {<<: *overwriting, function: sampling.random, dtypes: &real [floating, integer, bool]}
  random.to: {launcher: {<<: *overwriting, function: sampling.random_below, dtypes: *real}}
  random.from: {launcher: {<<: *overwriting, function: sampling.random_between, dtypes: *real}}
  randperm.generator: {launcher: {function: sampling.randperm, dtypes: [floating, integer]}}
  multinomial: {launcher: {function: multinomial.multinomial, dtypes: [floating], contiguous: true}}

  bernoulli: {launcher: {<<: *overwriting, function: sampling.bernoulli}}
  bernoulli.p: {launcher: {<<: *overwriting, function: sampling.bernoulli_like, dtypes: *real}}
  bernoulli.Tensor: {launcher: {<<: *overwriting, function: sampling.bernoulli_like, dtypes: *real}}
  native_dropout: {launcher: {function: dropout.forward, dtypes: [floating]}}
  native_dropout_backward: {formula: grad_output * mask * scale}
  rrelu_with_noise: {launcher: {<<: *overwriting, function: sampling.rrelu}}

  normal_functional:
    launcher: {<<: *overwriting, function: sampling.normal_like, dtypes: [floating, complex]}
  normal.Tensor_float: &normal
    launcher: {function: sampling.normal, dtypes: [floating], contiguous: true}
  normal.float_Tensor: *normal
  normal.Tensor_Tensor: *normal
  log_normal: {launcher: {<<: *overwriting, function: sampling.log_normal}}
  cauchy: {launcher: {<<: *overwriting, function: sampling.cauchy}}
  exponential: {launcher: {<<: *overwriting, function: sampling.exponential}}
  geometric:
    launcher: {<<: *overwriting, function: sampling.geometric, dtypes: [floating, integer]}
  poisson: {launcher: {function: sampling.poisson, dtypes: [floating], contiguous: true}}
  binomial: {launcher: {function: sampling.binomial, dtypes: [float32, float64], contiguous: true}}
  _standard_gamma:
    launcher: {function: sampling.gamma, dtypes: [float32, float64], contiguous: true}
  _sample_dirichlet:
    launcher: {function: sampling.dirichlet, dtypes: [float32, float64], contiguous: true}
