# Random numbers. They have PyTorch's distributions, but a seed gives other values than on the CPU.
schema_version: 1

ops:
  uniform: {kernel: sampling.uniform, widen: false, dtypes: [floating, complex]}
  random: {kernel: sampling.random, widen: false, dtypes: [floating, integer, bool]}
  random.to: {kernel: sampling.random_below, widen: false, dtypes: [floating, integer, bool]}
  random.from: {kernel: sampling.random_between, widen: false, dtypes: [floating, integer, bool]}
  randperm.generator: {expr: generator.permutation(n), dtypes: [floating, integer]}
  multinomial: {kernel: sampling.multinomial, dtypes: [floating]}

  bernoulli: {kernel: sampling.bernoulli, dtypes: [floating]}
  bernoulli.p: {kernel: sampling.bernoulli_scalar, widen: false, dtypes: [floating, integer, bool]}
  bernoulli.Tensor: {kernel: sampling.bernoulli_tensor, dtypes: [floating, integer, bool]}
  native_dropout: {kernel: sampling.dropout, dtypes: [floating, complex]}
  native_dropout_backward: {kernel: sampling.dropout_backward}

  normal_functional: {kernel: distributions.normal_like, widen: false, dtypes: [floating, complex]}
  normal.Tensor_float: {kernel: distributions.normal, dtypes: [floating, complex]}
  normal.float_Tensor: {kernel: distributions.normal, dtypes: [floating]}
  normal.Tensor_Tensor: {kernel: distributions.normal, dtypes: [floating, complex]}
  log_normal: {kernel: distributions.log_normal, widen: false, dtypes: [floating]}
  cauchy: {kernel: distributions.cauchy, widen: false, dtypes: [floating]}
  exponential: {kernel: distributions.exponential, widen: false, dtypes: [floating]}
  geometric: {kernel: distributions.geometric, widen: false, dtypes: [floating, integer]}
  poisson: {kernel: distributions.poisson, dtypes: [floating]}
  binomial: {kernel: distributions.binomial, dtypes: [float32, float64]}
  _standard_gamma: {kernel: distributions.gamma, dtypes: [float32, float64]}
  _standard_gamma_grad: {kernel: distributions.gamma_grad, dtypes: [float32, float64]}
  _sample_dirichlet: {kernel: distributions.dirichlet, dtypes: [float32, float64]}
  _dirichlet_grad: {kernel: distributions.dirichlet_grad, dtypes: [float32, float64]}
