"""Sampling at arbitrary points, in two or three dimensions."""

import math
from typing import Any

from torch import Tensor

from ...launching import RUN, Kernel, real_dtype
from ._geometry import ceil_div
from ._working import Results

_SAMPLES = Kernel("grid_sampling.samples")
_GRID_GRADIENT = Kernel("grid_sampling.grid_gradient")
_IMAGE_GRADIENT = Kernel("grid_sampling.image_gradient")

_NEAREST = 1
# Each item of the image's gradient computes the taps of every point, so it handles several channels
# to spread that cost.
_SCATTERED_CHANNELS = min(RUN, 16)


def forward(x: Tensor, grid: Tensor, *options: Any, out: Tensor) -> None:
    with Results() as results:
        samples = results.written(out, out.dtype)
        _by_points(_SAMPLES, (samples, x, grid.contiguous()), x, grid, options)


def backward(
    grad: Tensor, x: Tensor, grid: Tensor, *rest: Any, out: tuple[Tensor | None, Tensor]
) -> None:
    (grad_x, grad_grid), options = out, rest[:-1]
    grad, grid = grad.contiguous(), grid.contiguous()
    if options[0] == _NEAREST or not grad.numel():
        grad_grid.zero_()
    else:
        with Results() as results:
            slopes = results.written(grad_grid, grid.dtype)
            _by_points(_GRID_GRADIENT, (slopes, grad, x, grid), x, grid, options)
    if grad_x is not None:
        with Results() as results:
            image = results.written(grad_x, real_dtype(x.dtype))
            items = len(x) * ceil_div(x.size(1), _SCATTERED_CHANNELS)
            geometry = *_geometry(image, grid), *options, _SCATTERED_CHANNELS
            _IMAGE_GRADIENT(items, image.zero_(), grad, grid, *geometry, VOLUME=x.dim() == 5)


def _by_points(
    kernel: Kernel, tensors: tuple[Tensor, ...], x: Tensor, grid: Tensor, options: tuple[Any, ...]
) -> None:
    geometry, run = _geometry(x, grid), max(1, RUN // x.size(1))
    kernel(
        len(x) * ceil_div(geometry[0], run), *tensors, *geometry, *options, run, VOLUME=x.dim() == 5
    )


def _geometry(x: Tensor, grid: Tensor) -> tuple[Any, ...]:
    shape, strides = tuple(x.shape), x.stride()
    return math.prod(grid.shape[1:-1]), shape[1], shape[:1:-1], strides[:1:-1], *strides[:2]
