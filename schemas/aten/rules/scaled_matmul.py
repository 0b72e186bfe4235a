"""Products of float8 matrices, with a scale for each tensor, or for each row and column."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ._common import empty, require

# Members of torch.nn.functional.ScalingType.
_TENSOR_WISE, _ROW_WISE = 0, 1


def by_shape(
    a: Tensor,
    b: Tensor,
    scale_a: Tensor,
    scale_b: Tensor,
    bias: Tensor | None,
    scale_result: Tensor | None,
    out_dtype: torch.dtype | None,
    use_fast_accum: bool,
) -> Tensor:
    _check_operands(a, b, bias, RuntimeError)
    is_tensor_wise = scale_a.numel() == scale_b.numel() == 1
    _check_scales(a, b, scale_a, scale_b, _TENSOR_WISE if is_tensor_wise else _ROW_WISE)
    require(
        scale_result is None or (scale_result.numel(), scale_result.dtype) == (1, torch.float32),
        "scale_result must be a float scalar",
    )
    return empty((len(a), b.shape[1]), out_dtype or a.dtype)


def by_recipe(
    a: Tensor,
    b: Tensor,
    scales_a: Sequence[Tensor],
    recipes_a: Sequence[int],
    swizzles_a: Sequence[int],
    scales_b: Sequence[Tensor],
    recipes_b: Sequence[int],
    swizzles_b: Sequence[int],
    bias: Tensor | None,
    out_dtype: torch.dtype | None,
    contraction_dim: Sequence[int],
    use_fast_accum: bool,
) -> Tensor:
    _check_operands(a, b, bias, ValueError)
    require(
        len(scales_a) == len(scales_b) == 1
        and (*recipes_a, *recipes_b) in ((_TENSOR_WISE,) * 2, (_ROW_WISE,) * 2),
        "Invalid scaling configuration. Give one scale each, both TensorWise or both RowWise.",
        ValueError,
    )
    require(not any((*swizzles_a, *swizzles_b)), "Scales cannot be swizzled.", ValueError)
    require(
        [dim % 2 for dim in contraction_dim] in ([], [1, 0]),
        f"contraction_dim must be (1, 0), but got {tuple(contraction_dim)}. Transpose instead.",
        ValueError,
    )
    _check_scales(a, b, scales_a[0], scales_b[0], recipes_a[0])
    return empty((len(a), b.shape[1]), out_dtype or a.dtype)


def _check_operands(a: Tensor, b: Tensor, bias: Tensor | None, error: type[Exception]) -> None:
    require(
        a.dim() == b.dim() == 2 and a.shape[1] == len(b),
        f"matrices of shapes {list(a.shape)} and {list(b.shape)} cannot be multiplied",
        error,
    )
    if bias is not None:
        columns = b.shape[1]
        require(
            bias.numel() == columns, f"Bias must be size {columns} but got {bias.numel()}", error
        )


def _check_scales(a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, recipe: int) -> None:
    by_rows = (len(a), 1), (1, b.shape[1])
    if recipe == _TENSOR_WISE:
        fits = scale_a.numel() == scale_b.numel() == 1
    else:
        fits = (scale_a.shape, scale_b.shape) == by_rows
    require(
        fits
        and scale_a.dtype == scale_b.dtype == torch.float32
        and all(str(each.dtype).startswith("torch.float8") for each in (a, b)),
        "Invalid scaling configuration. The matrices must be float8. The scales must be float32, "
        f"with one element each or the shapes {by_rows[0]} and {by_rows[1]}. Got {a.dtype} and "
        f"{b.dtype}, with scales of {scale_a.dtype} {list(scale_a.shape)} and "
        f"{scale_b.dtype} {list(scale_b.shape)}.",
        ValueError,
    )
