schema_version: 1
backend: {name: acme, devices: 2}
extends: numpy

tensor_metadata:
  bank: {type: int, default: 0}

ops:
  # Spellings of a write.
  double_into:
    signature: (Tensor! out, Tensor x) -> ()
    expr: np.copyto(out, 2 * x)
  bump:
    signature: (Tensor !query, Tensor!? key) -> ()
    expr: (np.add(query, 1, out=query), key is not None and np.add(key, 10, out=key), None)[2]
  add_to_all:
    signature: (Tensor(k!)[] keys, Tensor[](v!) values, Tensor x) -> ()
    expr: "[np.add(each, x, out=each) for each in keys + values] and None"
  negate_into:
    signature: (Tensor x, *, Tensor(out!) out) -> Tensor(out!)
    expr: np.copyto(out, -x)

  add_length:
    signature: (Tensor! out, SymInt n) -> ()
    dispatch: {CompositeExplicitAutograd: out.add_(n), CPU: out + n}
  # These two names differ only in where the dot is.
  one.more_time: {signature: (Tensor! x) -> (), expr: x + 1}
  one_more.time: {signature: (Tensor! x) -> (), expr: x + 1}

  gram: {signature: (Tensor x) -> Tensor, dispatch: {CompositeExplicitAutograd: x @ x.T}}

  # Results that the promoted dtype does not describe.
  halve: {signature: "(Tensor x, Scalar unused=1j) -> Tensor", expr: x / 2, pointwise: true}
  above_two: {signature: (Tensor x) -> Tensor, expr: x > 2, pointwise: true}
  split_float: {signature: "(Tensor x) -> (Tensor, Tensor)", expr: np.frexp(x), pointwise: true}
  total: {signature: "(Tensor[] xs) -> Tensor", expr: sum(xs), pointwise: true}
  each_doubled: {signature: "(Tensor[] xs) -> Tensor[]", expr: "[2 * x for x in xs]", pointwise: true}
  count: {signature: (Tensor x) -> int, expr: x.size}
  above_one:
    signature: (Tensor x) -> Tensor
    expr: x[x > 1]
    output: {shape: [None], dtype: x}
    examples: {x: torch.arange(4.0)}
  by_columns:
    signature: (Tensor x) -> Tensor
    expr: np.asfortranarray(x)
    output: {like: x, memory_format: torch.preserve_format}
  ones:
    signature: (Tensor? unused, int n, Device? where=None) -> Tensor
    expr: np.ones(n)
    output: {shape: [n], dtype: float32}

  # Right for the floating matrices of the generated tests, and not for everything.
  wrong_dtype:
    signature: (Tensor x) -> Tensor
    expr: x / 2
    dispatch: {Meta: torch.empty_like(x)}
  wrong_shape:
    signature: (Tensor x) -> Tensor
    dispatch: {CompositeExplicitAutograd: "x[:, :3] * 1"}
    output: {like: x}
  root: {signature: (Tensor x) -> Tensor, expr: np.emath.sqrt(x), pointwise: true, examples: {x: torch.ones(2)}}

  # Views.
  second: {signature: (Tensor(a) x) -> Tensor(a), expr: "x[1]"}
  rows: {signature: "(Tensor(a -> *) x) -> Tensor(a)[]", expr: list(x)}
  cut_like:
    signature: (Tensor(a) x, Tensor other) -> Tensor(a)
    expr: x[:len(other)]
  cut_at:
    signature: (Tensor(a) x, Tensor? start=None) -> Tensor(a)
    expr: x[0 if start is None else int(start):]
    examples: {x: torch.ones(3)}

  # Each multiplies by numbers that it draws.
  by_expr:
    signature: (Tensor x) -> Tensor
    expr: x * (1 + generator.random(x.shape))
    pointwise: true
    derivatives: {x: grad * result / x}
  by_kernel:
    signature: (Tensor x) -> Tensor
    kernel: noise.scale
    output: {like: x}
    derivatives: {x: grad * result / x}
  by_argument:
    signature: (Tensor x, Generator? source=None) -> Tensor
    expr: x * (1 + source.random(x.shape))
    pointwise: true
    derivatives: {x: grad * result / x}
  by_dispatch:
    signature: (Tensor x) -> Tensor
    dispatch: {CompositeExplicitAutograd: x * (1 + torch.rand_like(x))}
    derivatives: {x: grad * result / x}
  by_another:
    signature: (Tensor x) -> Tensor
    dispatch: {PrivateUse1: torch.ops.acme.by_kernel(x)}
    output: {like: x}
    derivatives: {x: grad * result / x}
  by_write_:
    signature: (Tensor(a!) x) -> Tensor(a!)
    expr: np.copyto(x, x * (1 + generator.random(x.shape)))
    derivatives: {x: grad * result / x}
  maybe_dropped:
    signature: (Tensor x, bool training=False) -> Tensor
    dispatch: {CompositeExplicitAutograd: "torch.dropout(x, 0.5, training) * 1"}

  plus_bank:
    signature: (Tensor x) -> Tensor
    dispatch: {CompositeImplicitAutograd: "x + torch.acme.get_metadata(x)['bank']"}

  # Composites of PyTorch's that have formulas too.
  _fused_rms_norm:
    expr: >-
      (lambda rstd: (input * rstd * (1 if weight is None else weight), rstd))
      (1 / np.sqrt((input * input).mean(tuple(range(-len(normalized_shape), 0)), keepdims=True) + eps))
  one_hot: {expr: "self[..., None] == np.arange(num_classes)"}
  linear: {expr: "input @ weight.T + (0 if bias is None else bias)"}
  linear_backward:
    expr: (grad_output @ weight, grad_output.T @ self, grad_output.sum(0))
