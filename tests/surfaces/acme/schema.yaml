schema_version: 1
backend: {name: acme, devices: 2}
extends: numpy

ops:
  # Formulas on ATen operators.
  sign:
    derivatives: {self: grad}
  mul.Tensor:
    derivatives: {self: grad * other.conj(), other: grad * self.conj()}
  tan:
    derivatives: {self: grad * 3 * self}
    gradcheck: false
  floor:
    dispatch:
      AutogradPrivateUse1: torch.floor(self.detach()) + 5 * (self - self.detach())

  # Signatures.
  scaled_tanh:
    signature: (Tensor x, float scale=1.0) -> Tensor
    expr: scale * np.tanh(x)
    output: {like: x}
    derivatives:
      x: grad * scale * (1 - torch.tanh(x) ** 2)
    autocast: fp32
    method: true
    module: ScaledTanh
  affine:
    signature: (Tensor x, Tensor weight, Tensor? bias=None, *, Scalar gain=1) -> Tensor
    expr: gain * x * weight + (0 if bias is None else bias)
    output: {broadcast: [x, weight, bias]}
    derivatives:
      x: grad * gain * weight.conj()
      weight: grad * gain * x.conj()
      bias: grad
      result: gain * (x_t * weight_p + x_p * weight_t) + (0 if bias_t is None else bias_t)
    autocast: promote
    module: Affine
  cube:
    signature: (Tensor x) -> Tensor
    expr: x ** 3
    pointwise: true
    promote: float
    derivatives: {x: 3 * grad * x * x, result: auto_element_wise}
    autocast: lower_precision
  row_sums:
    signature: (Tensor x, ScalarType? dtype=None) -> Tensor
    expr: x.sum(-1)
    output: {shape: "x.shape[:-1]", dtype: dtype or x.dtype}
    derivatives:
      x: grad.unsqueeze(-1).expand(x.shape)
      result: auto_linear
    examples: {x: "torch.randn(2, 5)"}
  total:
    signature: (Tensor[] terms) -> Tensor
    expr: sum(term * term for term in terms)
    output: {shape: "terms[0].shape", dtype: terms}
    derivatives:
      terms: "[2 * grad * term for term in terms]"
  present_sum:
    signature: (Tensor x, Tensor?[] terms) -> Tensor
    expr: x + sum(term for term in terms if term is not None)
    output: {like: x}
    derivatives: {x: grad, terms: "[grad] * len(terms)"}
  each_exp:
    signature: (Tensor[] xs) -> Tensor[]
    expr: "[np.exp(x) for x in xs]"
    output: {like: xs}
    derivatives:
      xs: "[g * y for g, y in zip(grads, result)]"
  sin_cos:
    signature: (Tensor x) -> (Tensor sin, Tensor cos)
    expr: (np.sin(x), np.cos(x))
    output: [{like: x}, {like: x}]
    derivatives:
      x: grads[0] * cos - grad_cos * result0
      sin: x_t * cos
  clipped:
    signature: (Tensor x, Tensor limit) -> (Tensor, Tensor)
    expr: (np.minimum(x, limit), np.maximum(x - limit, 0))
    output: [{like: x}, {like: x}]
    derivatives:
      x: grad * (result1 == 0)
      limit: non_differentiable
  product:
    signature: (Tensor a, Tensor b) -> Tensor
    expr: a * b
    pointwise: true
    derivatives:
      a, b: (grad * b if grad_input_mask[0] else None, grad * a if grad_input_mask[1] else None)
  keywords:
    signature: (Tensor from, float in_, float lambda=2.0) -> Tensor
    expr: in_ * lambda_ * from_ * from_
    output: {like: from}
    derivatives: {from: 2 * grad * in_ * lambda_ * from_, result: auto_element_wise}
    module: Keywords
  half_known:
    signature: (Tensor x, Tensor y) -> Tensor
    expr: x + y
    pointwise: true
    derivatives: {x: grad}
  ramp:
    signature: (int n, *, Device? device=None) -> Tensor
    expr: np.arange(n)
    output: {shape: [n], dtype: int64}
  positives:
    signature: (Tensor x) -> Tensor
    expr: x[x > 0]
  shift.Tensor:
    signature: (Tensor x, Tensor by) -> Tensor
    expr: x + by
    pointwise: true
    method: shifted
  shift.float:
    signature: (Tensor x, float by) -> Tensor
    expr: x + by
    pointwise: true
    method: shifted

  # Writes and views.
  square_:
    signature: (Tensor(a!) x) -> Tensor(a!)
    expr: np.copyto(x, x * x)
    derivatives: {x: 2 * grad * x}
    method: squared_
  accumulate:
    signature: (Tensor(a!) total, Tensor x) -> ()
    expr: np.copyto(total, total + x)
  exchange:
    signature: (Tensor[] xs, Tensor(a!) state, int[]? unused=None) -> Tensor[]
    expr: ([x + state for x in xs], np.copyto(state, xs[0]))[0]
    output: {like: xs}
  negate_into:
    signature: (Tensor x, *, Tensor(a!) out) -> Tensor(a!)
    expr: np.copyto(out, -x)
  tracked_double:
    signature: (Tensor x, Tensor(a!) calls) -> Tensor
    expr: (2 * x, np.copyto(calls, calls + 1))[0]
    output: {like: x}
    derivatives: {x: 2 * grad, calls: non_differentiable}
  odd_rows:
    signature: (Tensor(a) x) -> Tensor(a)
    expr: x[1::2]
  ends:
    signature: (Tensor(a -> *) x) -> Tensor(a)[]
    expr: "[x[:1], x[-1:]]"
  reverse_gradient:
    signature: (Tensor(a) x) -> Tensor(a)
    expr: x[...]
    derivatives: {x: -grad}
    gradcheck: false

  # No formula.
  plain:
    signature: (Tensor x) -> Tensor
    expr: x + 1
    output: {like: x}
    autocast: banned
  last:
    signature: (Tensor x, Tensor?[] items) -> Tensor
    expr: x + items[-1]
    output: {like: x}
  warns:
    signature: (Tensor x) -> Tensor
    expr: x + 1
    output: {like: x}
    autograd_fallback: warn
  fails:
    signature: (Tensor x) -> Tensor
    expr: x + 1
    output: {like: x}
    autograd_fallback: error

  # Dispatch keys. Each kernel adds a number of its own.
  implicit:
    signature: (Tensor x) -> Tensor
    dispatch: {CompositeImplicitAutograd: x * x + 1}
  explicit:
    signature: (Tensor x) -> Tensor
    dispatch: {CompositeExplicitAutograd: x + 2, CPU: x + 3}
    derivatives: {x: grad}
  layered:
    signature: (Tensor x) -> Tensor
    expr: x + 4
    dispatch:
      CompositeImplicitAutograd: x + 5
      Autograd: torch.ops.acme.layered(x.detach()) + 7 * (x - x.detach())
  keyed:
    signature: (Tensor x) -> Tensor
    dispatch:
      PrivateUse1: x + 6
      Meta: torch.empty_like(x)
      AutocastPrivateUse1: torch.ops.acme.keyed(x.double())

  # Autocast on ATen operators.
  mv: {autocast: fp32}
  cos: {autocast: lower_precision}

tensor_metadata:
  tiling: {type: str, default: dense}
  bank: {type: int, default: 3}
  scale: {type: float, default: 1}
  packed: {type: bool}
