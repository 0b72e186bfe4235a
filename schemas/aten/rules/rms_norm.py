"""The gradient that PyTorch asks for once a device has a kernel for `_fused_rms_norm`."""

from collections.abc import Sequence

import torch
from torch import Tensor


def backward(
    grad: Tensor,
    x: Tensor,
    normalized_shape: Sequence[int],
    rstd: Tensor,
    weight: Tensor | None,
    output_mask: Sequence[bool],
) -> tuple[Tensor | None, Tensor | None]:
    rows = x.dim() - len(normalized_shape)
    working = torch.promote_types(x.dtype, torch.float32)
    rstd = rstd.reshape(*x.shape[:rows], *[1] * len(normalized_shape))
    grad, normalized = grad.to(working), x.to(working) * rstd
    grad_x = grad_weight = None
    if output_mask[0]:
        scaled = grad if weight is None else grad * weight.conj()
        along = (scaled * normalized.conj()).mean(list(range(rows, x.dim())), keepdim=True)
        grad_x = ((scaled - normalized.conj() * along) * rstd.conj()).to(x.dtype)
    if output_mask[1] and weight is not None:
        grad_weight = (grad * normalized.conj()).sum_to_size(weight.shape).to(weight.dtype)
    return grad_x, grad_weight
