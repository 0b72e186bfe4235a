"""Pooling and unpooling."""

from typing import Any

import torch
from torch import Tensor

from ._common import empty, require, require_shape
from ._windows import Sizes, Window, require_dimensions, require_lengths, require_planes


def check_avg_pool2d_backward(grad: Tensor, x: Tensor, *options: Any) -> None:
    _require_same_planes(2, grad, x)


def check_avg_pool3d_backward(grad: Tensor, x: Tensor, *options: Any) -> None:
    _require_same_planes(3, grad, x)


def adaptive_avg_pool2d(x: Tensor, output_size: Sizes) -> Tensor:
    require_planes(x, 2, filled=2)
    return _resized(2, x, output_size)


def adaptive_avg_pool3d(x: Tensor, output_size: Sizes) -> Tensor:
    require_planes(x, 3, filled=x.dim() - 1)
    return _resized(3, x, output_size)


def adaptive_avg_pool2d_backward(grad: Tensor, x: Tensor) -> Tensor:
    return _adaptive_gradient(2, grad, x)


def adaptive_avg_pool3d_backward(grad: Tensor, x: Tensor) -> Tensor:
    return _adaptive_gradient(3, grad, x)


def max_pool3d(
    x: Tensor, kernel_size: Sizes, stride: Sizes, padding: Sizes, dilation: Sizes, ceil_mode: bool
) -> tuple[Tensor, Tensor]:
    window = Window.checked(3, kernel_size, stride or kernel_size, padding, dilation)
    require(
        all(pad <= kernel // 2 for pad, kernel in zip(window.padding, window.kernel, strict=True)),
        f"pad should be at most half of kernel size, but got pad={list(padding)} "
        f"and kernel_size={list(kernel_size)}",
    )
    require_planes(x, 3)
    shape = [*x.shape[:-3], *window.counts(x.shape[-3:], ceil_mode)]
    return empty(shape, x.dtype), empty(shape, torch.int64)


def max_pool3d_backward(grad: Tensor, x: Tensor, *rest: Any) -> Tensor:
    *options, indices = rest
    require_dimensions("grad_output", grad, 3)
    require_shape("grad_output", grad, max_pool3d(x, *options)[0].shape)
    _require_indices(indices, grad)
    return x


def check_max_pool2d_backward(grad: Tensor, x: Tensor, *rest: Any) -> None:
    """For every kind of max pooling: the last argument is always the indices."""
    _require_same_planes(2, grad, x)
    _require_indices(rest[-1], grad)


def check_max_pool3d_backward(grad: Tensor, x: Tensor, *rest: Any) -> None:
    _require_same_planes(3, grad, x)
    _require_indices(rest[-1], grad)


def check_fractional_max_pool(
    x: Tensor, kernel_size: Sizes, output_size: Sizes, samples: Tensor
) -> None:
    require(
        min(kernel_size) > 0, f"kernel should be greater than zero, but got {list(kernel_size)}"
    )
    rank = len(output_size)
    batch, channels = (1, *x.shape[:-rank])[-2:]
    require(
        samples.shape[1:] == (channels, rank) and samples.size(0) >= batch,
        f"Expect _random_samples of shape {[batch, channels, rank]}, but got {list(samples.shape)}",
    )


def fractional_max_pool3d_backward(
    grad: Tensor, x: Tensor, kernel_size: Sizes, output_size: Sizes, indices: Tensor
) -> Tensor:
    require_planes(x, 3, filled=3)
    require_dimensions("grad_output", grad, x.dim())
    require_shape("grad_output", grad, _resized(3, x, output_size).shape)
    _require_indices(indices, grad)
    return x


def max_unpool2d(x: Tensor, indices: Tensor, output_size: Sizes) -> Tensor:
    return _unpooled(2, x, indices, output_size)


def max_unpool3d(
    x: Tensor, indices: Tensor, output_size: Sizes, stride: Sizes, padding: Sizes
) -> Tensor:
    require_lengths(3, stride=stride, padding=padding)
    require(min(stride) > 0, f"strides should be greater than zero, but got stride: {list(stride)}")
    return _unpooled(3, x, indices, output_size)


def _resized(rank: int, x: Tensor, output_size: Sizes) -> Tensor:
    require_lengths(rank, output_size=output_size)
    require(
        min(output_size) >= 0,
        f"elements of output_size must be greater than or equal to 0, but got {list(output_size)}",
    )
    return empty([*x.shape[:-rank], *output_size], x.dtype)


def _adaptive_gradient(rank: int, grad: Tensor, x: Tensor) -> Tensor:
    require_planes(x, rank, filled=x.dim() - 1)
    _require_same_planes(rank, grad, x)
    require(
        0 not in grad.shape[1:],
        "Expected grad_output to have non-zero size for non-batch dimensions, "
        f"but got {list(grad.shape)}",
    )
    return x


def _unpooled(rank: int, x: Tensor, indices: Tensor, output_size: Sizes) -> Tensor:
    require_planes(x, rank, filled=x.dim() - 1)
    _require_indices(indices, x)
    return _resized(rank, x, output_size)


def _require_same_planes(rank: int, grad: Tensor, x: Tensor) -> None:
    require(
        grad.dim() == x.dim() and grad.shape[:-rank] == x.shape[:-rank],
        f"Expected grad_output with the batch size and channels of the input, {list(x.shape)}, "
        f"but got {list(grad.shape)}",
    )


def _require_indices(indices: Tensor, pooled: Tensor) -> None:
    require(
        indices.dtype == torch.int64,
        f"elements in indices should be type int64 but got: {indices.dtype}",
    )
    require_shape("indices", indices, pooled.shape)
