"""The convolution operators, in up to three dimensions. Half types are summed in float32."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from types import NotImplementedType

import torch
from torch import Tensor

from ...launching import real_dtype
from ._correlation import correlate, spread, weight_gradient
from ._products import widened
from ._unfolding import Windows, as_volumes

_Gradients = tuple[Tensor | None, Tensor | None, Tensor | None]
_Sizes = Sequence[int]


def convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: _Sizes,
    padding: _Sizes,
    dilation: _Sizes,
    transposed: bool,
    output_padding: _Sizes,
    groups: int,
    *,
    out: Tensor,
) -> NotImplementedType | None:
    if weight.dim() > 5:
        return NotImplemented
    windows = Windows.of(weight.shape[2:], stride, padding, dilation)
    bias = None if bias is None else _summable(bias)
    with _summed_into(out) as result:
        compute = spread if transposed else correlate
        compute(result, _summable(x), _summable(weight), bias, windows, groups)
    return None


def convolution_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    stride: _Sizes,
    padding: _Sizes,
    dilation: _Sizes,
    transposed: bool,
    output_padding: _Sizes,
    groups: int,
    output_mask: Sequence[bool],
    *,
    out: _Gradients,
) -> NotImplementedType | None:
    if weight.dim() > 5:
        return NotImplemented
    windows = Windows.of(weight.shape[2:], stride, padding, dilation)
    grad_input, grad_weight, grad_bias = out
    if grad_bias is not None:
        torch.sum(grad, [0, *range(2, grad.dim())], out=grad_bias)
    grad = widened(grad)
    if grad_input is not None:
        with _summed_into(grad_input) as result:
            compute = correlate if transposed else spread
            compute(result, grad, widened(weight), None, windows, groups)
    if grad_weight is not None:
        with _summed_into(grad_weight) as result:
            image, response = (grad, widened(x)) if transposed else (widened(x), grad)
            weight_gradient(result, image, response, windows, groups)
    return None


def slow_conv(
    x: Tensor,
    weight: Tensor,
    kernel_size: _Sizes,
    bias: Tensor | None,
    stride: _Sizes,
    padding: _Sizes,
    dilation: _Sizes = (1,),
    *,
    out: Tensor,
) -> None:
    weight = _unflattened(weight, kernel_size)
    x, out = _batched(x, weight), _batched(out, weight)
    groups = max(1, x.shape[1] // max(1, weight.shape[1]))
    convolution(x, weight, bias, stride, padding, dilation, False, (0,), groups, out=out)


def slow_conv_transpose(
    x: Tensor,
    weight: Tensor,
    kernel_size: _Sizes,
    bias: Tensor | None,
    stride: _Sizes,
    padding: _Sizes,
    output_padding: _Sizes,
    dilation: _Sizes,
    *,
    out: Tensor,
) -> None:
    x, out = _batched(x, weight), _batched(out, weight)
    convolution(x, weight, bias, stride, padding, dilation, True, output_padding, 1, out=out)


def slow_conv_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes,
    padding: _Sizes,
    output_mask: Sequence[bool] = (True, True, True),
    *,
    out: _Gradients,
) -> None:
    options = stride, padding, (1,), False, (0,), 1
    grad_weight = None if out[1] is None else _unflattened(out[1], kernel_size)
    weight, out = _unflattened(weight, kernel_size), (out[0], grad_weight, out[2])
    convolution_backward(grad, x, weight, *options, output_mask, out=out)


def im2col(
    x: Tensor, taps: _Sizes, dilation: _Sizes, padding: _Sizes, stride: _Sizes, *, out: Tensor
) -> None:
    windows = Windows.of(taps, stride, padding, dilation)
    image = as_volumes(x if x.dim() == 4 else x.unsqueeze(0))
    windows.unfold(_by_tap(out, image, windows), image)


def col2im(
    columns: Tensor,
    output_size: _Sizes,
    taps: _Sizes,
    dilation: _Sizes,
    padding: _Sizes,
    stride: _Sizes,
    *,
    out: Tensor,
) -> None:
    windows = Windows.of(taps, stride, padding, dilation)
    with _summed_into(out if out.dim() == 4 else out.unsqueeze(0)) as result:
        image = as_volumes(result.zero_())
        windows.fold(image, _by_tap(_summable(columns), image, windows))


def _by_tap(columns: Tensor, image: Tensor, windows: Windows) -> Tensor:
    """View the columns of `im2col` with the axes that `Windows.unfold` takes."""
    counts = (
        (size - 2 * origin - (taps - 1) * dilation - 1) // stride + 1
        for size, taps, stride, dilation, origin in zip(image.shape[2:], *windows, strict=True)
    )
    return columns.view(*image.shape[:2], math.prod(windows.taps), *counts).movedim(2, -1)


def _unflattened(weight: Tensor, kernel_size: _Sizes) -> Tensor:
    """View a weight of shape (filters, channels * taps) with its spatial dimensions."""
    return weight.view(len(weight), -1, *kernel_size) if weight.dim() == 2 else weight


def _batched(x: Tensor, weight: Tensor) -> Tensor:
    """Add a batch dimension to a single image, which the slow_conv operators accept."""
    return x if x.dim() == weight.dim() else x.unsqueeze(0)


def _summable(x: Tensor) -> Tensor:
    return x.to(_dtype_of_sums(x.dtype))


def _dtype_of_sums(dtype: torch.dtype) -> torch.dtype:
    return real_dtype(dtype) if dtype.is_floating_point else torch.int64


@contextlib.contextmanager
def _summed_into(out: Tensor) -> Iterator[Tensor]:
    """Yield `out`, or a temporary of a wider dtype that is copied to `out` afterwards."""
    dtype = _dtype_of_sums(out.dtype)
    result = out if dtype == out.dtype else torch.empty_like(out, dtype=dtype)
    yield result
    if result is not out:
        out.copy_(result)
