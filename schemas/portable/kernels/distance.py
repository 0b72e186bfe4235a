"""Pairwise p-norm distances between rows."""

import functools
import math

import torch
from torch import Tensor

from ...launching import Kernel
from ._tiles import tiles
from ._working import packed

_FORWARD = Kernel("distance.forward")
_BACKWARD = Kernel("distance.backward")


def cdist(x1: Tensor, x2: Tensor, p: float, compute_mode: int | None, *, out: Tensor) -> None:
    _forward(_batched(x1, out), _batched(x2, out), p, False, out)


def cdist_backward(
    grad: Tensor, x1: Tensor, x2: Tensor, p: float, distances: Tensor, *, out: Tensor
) -> None:
    _backward(grad, x1, x2, p, distances, False, out)


def pdist(x: Tensor, p: float, *, out: Tensor) -> None:
    _forward(x, x, p, True, out)


def pdist_backward(grad: Tensor, x: Tensor, p: float, distances: Tensor, *, out: Tensor) -> None:
    _backward(grad, x, x, p, distances, True, out)


def _batched(x: Tensor, out: Tensor) -> Tensor:
    return packed(x.expand(*out.shape[:-2], *x.shape[-2:]), out.dtype)


def _forward(x1: Tensor, x2: Tensor, p: float, is_condensed: bool, out: Tensor) -> None:
    rows, others = x1.shape[-2], x2.shape[-2]
    merge = functools.partial(torch.amax if p == math.inf else torch.sum, dim=1)
    arguments = (out, x1, x2, p, rows, others, is_condensed)
    tiling = tiles(math.prod(x1.shape[:-1]) * others, x1.shape[-1])
    tiling.launch(_FORWARD, out, arguments, 1, merge, EUCLIDEAN=p == 2)


def _backward(
    grad: Tensor,
    x1: Tensor,
    x2: Tensor,
    p: float,
    distances: Tensor,
    is_condensed: bool,
    out: Tensor,
) -> None:
    if not p or not grad.numel() or not x1.numel():
        out.zero_()
        return
    x1, x2 = _batched(x1, out), _batched(x2, out)
    read = (packed(grad, out.dtype), packed(distances, out.dtype), x1, x2, p, x1.shape[-2])
    tiling = tiles(math.prod(x1.shape[:-1]), x2.shape[-2], x1.shape[-1])
    tiling.launch(_BACKWARD, out, (out, *read, is_condensed), EUCLIDEAN=p == 2)
