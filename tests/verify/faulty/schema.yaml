# Each entry has a fault of another kind, or uses a freedom that PyTorch grants.
schema_version: 1
backend: {name: acme, devices: 2}
extends: numpy
# The skeleton, whose memory the host cannot address, so NumPy kernels are staged.
driver: {sources: [driver.c, kernels.c]}

ops:
  relu: {device_kernel: {function: relu_ignoring_the_offset, dtypes: [float32]}}
  reciprocal: {device_kernel: {function: reciprocal_spoiling_its_input, dtypes: [float32]}}
  tanh: {expr: np.tanh(self) * 1.001}
  exp: {expr: np.exp(self) * 1.001, accuracy: {rtol: 2e-3}}
  exp2: {expr: np.exp2(self) * 1.01, accuracy: {rtol: 2e-3}}
  cosh: {kernel: null, dispatch: {PrivateUse1: "self.exp().add((-self).exp()).div(2)"}}
  mul.Tensor: {expr: "np.where(self == 3, np.nan, self * other)"}
  fmod.Tensor: {expr: "np.mod(self, other)"}
  neg: {expr: "-self.ravel('K').reshape(self.shape)"}
  sum.dim_IntList: {expr: "self.astype('float16').sum(dim, dtype='float32')"}
  argmax: {expr: "self.size - 1 - self[::-1].argmax()"}
  nonzero: {expr: "np.argwhere(self > 0)"}
  index_select: {expr: "self.take(index, dim, mode='wrap')"}
  native_dropout: {expr: "(input * (input > 0), input > 0)"}
  arange.start_step: {expr: "np.arange(start, end, step) + 1"}
  sort.stable:
    expr: "(np.sort(self), self.size - 1 - self[::-1].argsort(kind='stable'))"
  topk:
    expr: "(np.sort(self)[::-1][:k], np.full(k, self.argmax()))"

  twice:
    signature: (Tensor x) -> Tensor
    expr: x + x + 1
    output: {like: x}
    dispatch: {CPU: x + x}
  bump:
    signature: (Tensor(a!) counter, Tensor x) -> ()
    expr: np.copyto(counter, x)
    dispatch: {CPU: "(counter.add_(x), None)[1]"}
  noisy:
    signature: (Tensor x) -> Tensor
    output: {like: x}
    dispatch: {CompositeExplicitAutograd: x + torch.rand_like(x), PrivateUse1: x + torch.rand_like(x)}
  unique_to_the_device:
    signature: (Tensor x) -> Tensor
    expr: x + 1
    output: {like: x}
