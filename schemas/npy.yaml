# The reference backend: the built-in operators, and two fused ones as a vendor would add them.
schema_version: 1
backend: {name: npy, devices: 2}
extends: numpy

ops:
  fused_rms_norm:
    description: Scale x to a root mean square of one over its last dimension, then by weight.
    signature: (Tensor x, Tensor? weight=None, float eps=1e-6) -> Tensor
    expr: >-
      x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + eps) * (1 if weight is None else weight)
    dtypes: [floating]
    output: {like: x, memory_format: torch.contiguous_format}
    dispatch:
      CPU: torch.nn.functional.rms_norm(x, x.shape[-1:], weight, eps).contiguous()
    derivatives:
      x: >-
        torch.ops.npy.inverse_rms(x, eps) * ((grad if weight is None else grad * weight)
        - x * torch.ops.npy.inverse_rms(x, eps) * (grad * result).mean(-1, keepdim=True))
      weight: grad * (x * torch.ops.npy.inverse_rms(x, eps))
    autocast: fp32
    method: true
    module: FusedRMSNorm
    examples:
      - x: torch.randn(2, 3, 4)
        weight: torch.randn(4)
        eps: 0.1
      - x: torch.randn(5)

  inverse_rms:
    description: One over the root mean square of the last dimension, in float32 at least.
    signature: (Tensor x, float eps) -> Tensor
    dispatch:
      CompositeImplicitAutograd: >-
        torch.rsqrt(x.to(torch.promote_types(x.dtype, torch.float32)).square().mean(-1, True) + eps)

  swiglu:
    description: The gated activation silu(gate) * up, in one pass.
    signature: (Tensor gate, Tensor up) -> Tensor
    expr: gate * scipy.special.expit(gate) * up
    pointwise: true
    dtypes: [floating]
    dispatch:
      CPU: torch.nn.functional.silu(gate) * up
    derivatives:
      gate: grad * up * torch.sigmoid(gate) * (1 + gate * (1 - torch.sigmoid(gate)))
      up: grad * torch.nn.functional.silu(gate)
    autocast: promote
    method: true
    module: SwiGLU

tensor_metadata:
  tiling: {type: str, default: dense}
  bank: {type: int, default: 0}
