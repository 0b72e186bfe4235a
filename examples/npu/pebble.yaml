# Pebble, a simulated NPU with a Python SDK. docs/chip/npu.md walks through it.
schema_version: 1
backend:
  name: pebble
  dtypes: [float32, bfloat16, int32, bool]
  narrow: {int64: int32}
  autocast_dtype: bfloat16
extends: [numpy, portable]
staging: error
fallback: error
autograd_fallback: error

driver:
  python: driver.Driver
  language: c
  copy_from: driver

hooks:
  before_driver: driver.power_on
  device_module: api

layouts:
  tiled: {nbytes: kernels.tiled_nbytes, pack: kernels.tile, unpack: kernels.untile}

collectives:
  connect: collectives.connect
  all_reduce: {python: collectives.all_reduce, dtypes: [float32, bfloat16, int32]}
  broadcast: {python: collectives.broadcast, dtypes: [float32, bfloat16, int32, bool]}
  all_gather: {python: collectives.all_gather, dtypes: [float32, bfloat16, int32, bool]}

ops:
  linear:
    fused:
      call: torch.ops.pebble.tiled_linear(input, weight, bias)
      when: >-
        weight.dim() == 2 and weight.numel() > 0 and weight.is_floating_point()
        and input.dtype == weight.dtype
        and (bias is None or (bias.shape == weight.shape[:1] and bias.dtype == weight.dtype))

  tiled_linear:
    signature: (Tensor x, Tensor weight, Tensor? bias=None) -> Tensor
    output: {shape: "(*x.shape[:-1], weight.size(0))", dtype: x}
    device_kernel: {python: kernels.linear, dtypes: [floating], layouts: {weight: tiled}}
    derivatives:
      x: grad @ weight
      weight: grad.reshape(-1, grad.size(-1)).T @ x.reshape(-1, x.size(-1))
      bias: grad.reshape(-1, grad.size(-1)).sum(0)
    examples:
      - x: torch.randn(3, 5)
        weight: torch.randn(4, 5)
        bias: torch.randn(4)

  rms_norm:
    fused:
      call: torch.ops.pebble.row_norm(input, weight, eps)
      when: >-
        len(normalized_shape) == 1 and weight is not None and eps is not None
        and input.is_floating_point() and input.dtype == weight.dtype

  # With no `derivatives` here, backward differentiates PyTorch's own rms_norm.
  row_norm:
    signature: (Tensor x, Tensor weight, float eps) -> Tensor
    output: {shape: x.shape, dtype: x}
    device_kernel: {python: kernels.row_norm, dtypes: [floating]}
    examples:
      - x: torch.randn(3, 5)
        weight: torch.randn(5)
        eps: 0.1

  scaled_dot_product_attention:
    fused:
      call: >-
        torch.ops.pebble.attention(query, key, value, is_causal,
        query.size(-1) ** -0.5 if scale is None else scale)
      when: >-
        attn_mask is None and dropout_p == 0 and query.is_floating_point()
        and query.shape[:-2] == key.shape[:-2] and key.shape == value.shape
        and query.numel() > 0 and key.numel() > 0

  attention:
    signature: (Tensor q, Tensor k, Tensor v, bool causal, float scale) -> Tensor
    output: {shape: q.shape, dtype: q}
    device_kernel: {python: kernels.attention, dtypes: [floating]}
    derivatives:
      q, k, v: torch.ops.pebble.attention_backward(grad, q, k, v, causal, scale)
    gradcheck: false # The chip has no second derivative.
    examples:
      - q: torch.randn(2, 3, 4)
        k: torch.randn(2, 5, 4)
        v: torch.randn(2, 5, 4)
        causal: true
        scale: 0.5

  attention_backward:
    signature: >-
      (Tensor grad, Tensor q, Tensor k, Tensor v, bool causal, float scale)
      -> (Tensor, Tensor, Tensor)
    output: [{shape: q.shape, dtype: q}, {shape: k.shape, dtype: k}, {shape: v.shape, dtype: v}]
    device_kernel: {python: kernels.attention_backward, dtypes: [floating]}
