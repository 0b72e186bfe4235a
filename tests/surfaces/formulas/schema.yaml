schema_version: 1
backend: {name: acme}
extends: numpy
ops:
  scaled_tanh:
    signature: (Tensor x, float scale=1.0) -> Tensor
    formula: scale * tanh(x)
  affine:
    signature: (Tensor x, Tensor weight, Tensor? bias=None) -> Tensor
    formula: x * weight + (0 if bias is None else bias)
  shifted:
    signature: (Tensor x, Scalar by, int times=1, bool back=False) -> Tensor
    formula: x - by * times if back else x + by * times
  capped:
    signature: (Tensor x, Scalar? top=None, Tensor? floor=None) -> Tensor
    formula: top if top is not None and x > top else floor if floor is not None and x < floor else x
  curve:
    signature: (Tensor x, str kind="square") -> Tensor
    formula: x ** 2 if kind == "square" else x ** 3 if kind == "*/ \" cube" else x
  safe_log:
    signature: (Tensor x) -> Tensor
    formula: log(x) if x > 0 else 0
  safe_root:
    signature: (Tensor x) -> Tensor
    formula: sqrt(max(x, 0)) + sqrt(x if x > 0 else 0)
  safe_quotient:
    signature: (Tensor x, Tensor y) -> Tensor
    formula: {integer: x // y if y != 0 else x % (x - 1)}
  parts:
    signature: (Tensor x) -> (Tensor sin, Tensor positive, Tensor cos)
    formula: sin(x), x > 0, cos(x)
  dropped:
    signature: (Tensor x, Tensor mask, float p) -> Tensor
    formula: 0 if not mask else x / (1 - p)
  either:
    signature: (Tensor mask, Scalar value) -> Tensor
    formula: value if mask else 0
  finite:
    signature: (Tensor x) -> Tensor
    formula: min(max(x, lowest), highest)
  saturated:
    signature: (Tensor x, Tensor y) -> Tensor
    formula: {floating: 'min(x * y, highest)'}
  by_precision:
    signature: (Tensor x) -> Tensor
    formula: {float16: 2 * x, float64: 3 * x, floating: 4 * x}
  awkward_names:
    signature: (Tensor grad, Tensor result, Tensor T, Tensor exp, Scalar half, Scalar lambda) -> Tensor
    formula: grad * result * exp(exp) + T * (half / lambda_)
  straight_through:
    signature: (Tensor x) -> Tensor
    formula: floor(x)
    derivatives: {x: grad}
    gradcheck: false
  with_expr:
    signature: (Tensor x) -> Tensor
    formula: x * x
    expr: np.square(x)

  silu: {formula: self * sigmoid(self)}
  add.Tensor: {formula: self + alpha * other}
  lt.Scalar: {formula: self < other}
  masked_fill.Tensor: {formula: value if mask else self}
