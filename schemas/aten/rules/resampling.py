"""Padding, shuffling and grid sampling."""

from typing import Any

from torch import Tensor

from ._common import empty, require, require_shape
from ._windows import Sizes, require_dimensions, require_lengths, require_planes

_BICUBIC = 2


def reflection_pad2d(x: Tensor, padding: Sizes) -> Tensor:
    require_lengths(4, padding=padding)
    shape = _padded_shape(x, padding)
    require(
        max(padding[:2]) < x.size(-1) and max(padding[2:]) < x.size(-2),
        "Padding size should be less than the corresponding input dimension, "
        f"but got: padding {list(padding)} for input of size {list(x.shape)}",
    )
    return empty(shape, x.dtype)


def reflection_pad2d_backward(grad: Tensor, x: Tensor, padding: Sizes) -> Tensor:
    require_dimensions("grad_output", grad, x.dim())
    require_shape("grad_output", grad, reflection_pad2d(x, padding).shape)
    return x


def replication_pad2d_backward(grad: Tensor, x: Tensor, padding: Sizes) -> Tensor:
    require_lengths(4, padding=padding)
    require_dimensions("grad_output", grad, x.dim())
    check_pad_backward(grad, x, padding)
    return x


def replication_pad3d_backward(grad: Tensor, x: Tensor, padding: Sizes) -> Tensor:
    require_lengths(6, padding=padding)
    require_dimensions("grad_output", grad, 2)
    check_pad_backward(grad, x, padding)
    return x


def check_pad_backward(grad: Tensor, x: Tensor, padding: Sizes) -> None:
    require_shape("grad_output", grad, _padded_shape(x, padding))


def pixel_shuffle(x: Tensor, factor: int) -> Tensor:
    *batch, channels, height, width = _image_shape(x, factor)
    require(
        channels % factor**2 == 0,
        "pixel_shuffle expects its input's 'channel' dimension to be divisible by the square "
        f"of upscale_factor, but input.size(-3)={channels} is not divisible by {factor**2}",
    )
    return empty([*batch, channels // factor**2, height * factor, width * factor], x.dtype)


def pixel_unshuffle(x: Tensor, factor: int) -> Tensor:
    *batch, channels, height, width = _image_shape(x, factor)
    require(
        height % factor == 0 and width % factor == 0,
        "pixel_unshuffle expects height and width to be divisible by downscale_factor, "
        f"but got {height}x{width} and {factor}",
    )
    return empty([*batch, channels * factor**2, height // factor, width // factor], x.dtype)


def channel_shuffle(x: Tensor, groups: int) -> Tensor:
    require(
        x.dim() > 2,
        f"channel_shuffle expects input with > 2 dims, but got input with sizes {list(x.shape)}",
    )
    require(
        groups > 0 and x.size(1) % groups == 0,
        "Number of channels must be divisible by a positive number of groups. "
        f"Got {x.size(1)} channels and {groups} groups.",
    )
    return x


def grid_sampler_2d(x: Tensor, grid: Tensor, *options: Any) -> Tensor:
    return _samples(2, x, grid)


def grid_sampler_3d(x: Tensor, grid: Tensor, mode: int, *options: Any) -> Tensor:
    require(mode != _BICUBIC, "grid_sampler(): bicubic interpolation only supports 4D input")
    return _samples(3, x, grid)


def grid_sampler_2d_backward(
    grad: Tensor, x: Tensor, grid: Tensor, *rest: Any
) -> tuple[Tensor | None, Tensor]:
    *options, output_mask = rest
    require_shape("grad_output", grad, grid_sampler_2d(x, grid, *options).shape)
    return x if output_mask[0] else None, grid


def grid_sampler_3d_backward(
    grad: Tensor, x: Tensor, grid: Tensor, *rest: Any
) -> tuple[Tensor | None, Tensor]:
    *options, output_mask = rest
    require_dimensions("grad_output", grad, 5)
    require_shape("grad_output", grad, grid_sampler_3d(x, grid, *options).shape)
    return x if output_mask[0] else None, grid


def _padded_shape(x: Tensor, padding: Sizes) -> Sizes:
    """`padding` has a pair for each spatial dimension, starting with the last."""
    rank = len(padding) // 2
    require_planes(x, rank)
    size = [x.size(-1 - at) + padding[2 * at] + padding[2 * at + 1] for at in reversed(range(rank))]
    require(
        min(size) >= 0 and any(size),
        f"input of size {list(x.shape)} is too small for padding {list(padding)}",
    )
    return [*x.shape[:-rank], *size]


def _image_shape(x: Tensor, factor: int) -> Sizes:
    require(x.dim() >= 3, f"Expected input to have at least 3 dimensions, but got {x.dim()}")
    require(factor > 0, f"Expected a positive scale factor, but got {factor}")
    return x.shape


def _samples(rank: int, x: Tensor, grid: Tensor) -> Tensor:
    require_dimensions("input", x, 1)
    require_dimensions("grid", grid, 1)
    require(
        x.dim() == grid.dim() == rank + 2
        and (grid.size(0), grid.size(-1)) == (x.size(0), rank)
        and 0 not in x.shape[2:],
        f"grid_sampler(): expected {rank + 2}D input with non-empty spatial dimensions, and a grid "
        f"with the same batch size and rank and size {rank} in its last dimension, but got input "
        f"with sizes {list(x.shape)} and grid with sizes {list(grid.shape)}",
    )
    return empty([*x.shape[:2], *grid.shape[1:-1]], x.dtype)
