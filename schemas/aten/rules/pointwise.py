"""Powers, complex numbers, selection, filling and assertions."""

import torch
from torch import Tensor

from ._common import require
from ._numbers import Scalar, require_fit


def check_exponent(x: Tensor, exponent: Scalar) -> None:
    if x.dtype in (torch.float16, torch.bfloat16) and not isinstance(exponent, complex):
        require_fit(x.dtype, exponent)


def check_abs(x: Tensor, *, out: Tensor | None) -> None:
    # Only the magnitude of a complex number may be cast.
    if out is not None and not x.is_complex():
        require(out.dtype == x.dtype, f"Found dtype {out.dtype} but expected {x.dtype}")


def check_parts(first: Tensor, second: Tensor) -> None:
    require(
        first.dtype in (torch.float16, torch.float32, torch.float64),
        "Expected both inputs to be Half, Float or Double tensors "
        f"but got {first.dtype} and {second.dtype}",
    )


def check_where(condition: Tensor, x: Tensor, y: Tensor) -> None:
    require(
        condition.dtype in (torch.bool, torch.uint8),
        "where expected condition to be a boolean tensor, "
        f"but got a tensor with dtype {condition.dtype}",
    )


def check_fill(x: Tensor, value: Tensor) -> None:
    require(
        value.dim() == 0,
        "fill_ only supports 0-dimension value tensor "
        f"but got tensor with {value.dim()} dimensions.",
    )


def check_masked_fill(x: Tensor, mask: Tensor, value: Tensor | Scalar) -> None:
    require(
        mask.dtype == torch.bool,
        f"masked_fill_ only supports boolean masks, but got mask with dtype {mask.dtype}",
    )
    if not isinstance(value, Tensor):
        require_fit(x.dtype, value)
    elif value.dim():
        raise RuntimeError(
            "masked_fill_ only supports a 0-dimensional value tensor, "
            f"but got tensor with {value.dim()} dimension(s)."
        )


def check_assertion(x: Tensor, *_: object) -> None:
    amount = "more than one value" if x.numel() else "no values"
    require(x.numel() == 1, f"Boolean value of Tensor with {amount} is ambiguous")
