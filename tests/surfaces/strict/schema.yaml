schema_version: 1
# The reference backend's name, so that it opens that one's checkpoints, with fewer devices.
backend: {name: npy, devices: 1}
extends: numpy
autograd_fallback: error

ops:
  plain:
    signature: (Tensor x) -> Tensor
    expr: x + 1
    output: {like: x}
  lenient:
    signature: (Tensor x) -> Tensor
    expr: x + 1
    output: {like: x}
    autograd_fallback: warn
  forgets_scale:
    signature: (Tensor x, Tensor y, float scale=1.0) -> Tensor
    expr: scale * x * y
    output: {like: x}
    derivatives: {x: grad * y, y: grad * x * scale}
  wrong_tangent:
    signature: (Tensor x) -> Tensor
    expr: x * x
    output: {like: x}
    derivatives: {x: 2 * grad * x, result: x_t * x}
  detached:
    signature: (Tensor x) -> Tensor
    expr: x * x
    output: {like: x}
    derivatives: {x: 2 * grad * x.detach()}
  log:
    derivatives: {self: grad * self}

tensor_metadata:
  tiling: {type: str, default: dense}
  owner: {type: str, default: nobody}
