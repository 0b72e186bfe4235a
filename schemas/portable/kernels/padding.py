"""Reflection and replication padding, and the shuffles of pixels and channels."""

from collections.abc import Callable, Sequence

from torch import Tensor

from ...launching import Kernel, real_dtype
from ._separable import Step, axis_by_axis, new_spans, picking, summing, sums, transposed

_SOURCES = Kernel("padding.sources")
_REFLECTIONS = Kernel("separable.reflections")


def reflection_pad(self: Tensor, padding: Sequence[int], *, out: Tensor) -> None:
    _pad(self, padding, True, out)


def replication_pad(self: Tensor, padding: Sequence[int], *, out: Tensor) -> None:
    _pad(self, padding, False, out)


def reflection_pad_backward(
    grad: Tensor, self: Tensor, padding: Sequence[int], *, out: Tensor
) -> None:
    steps = _steps(self, padding, lambda size, before, after: summing(_REFLECTIONS, before))
    axis_by_axis(grad, out, steps, real_dtype(grad.dtype))


def replication_pad_backward(
    grad: Tensor, self: Tensor, padding: Sequence[int], *, out: Tensor
) -> None:
    def step(size: int, before: int, after: int) -> Step:
        return sums(transposed(_sources(self, False, size, before, after), size))

    axis_by_axis(grad, out, _steps(self, padding, step), real_dtype(grad.dtype))


def _pad(x: Tensor, padding: Sequence[int], reflects: bool, out: Tensor) -> None:
    steps = _steps(x, padding, lambda *axis: picking(_sources(x, reflects, *axis)))
    axis_by_axis(x, out, steps, x.dtype)


def _steps(
    x: Tensor, padding: Sequence[int], make: Callable[[int, int, int], Step]
) -> list[Step | None]:
    """`padding` starts with the last axis. Where it is negative, it crops."""
    axes = zip(reversed(x.shape), padding[::2], padding[1::2], strict=False)
    return [make(size, before, after) if before or after else None for size, before, after in axes][
        ::-1
    ]


def _sources(like: Tensor, reflects: bool, size: int, before: int, after: int) -> Tensor:
    count = before + size + after
    spans = new_spans(like, count)
    _SOURCES(count, spans, size, count, before, reflects)
    return spans


def pixel_shuffle(self: Tensor, factor: int, *, out: Tensor) -> None:
    blocks, interleaved = _phases(self, out, factor)
    interleaved.copy_(blocks)


def pixel_unshuffle(self: Tensor, factor: int, *, out: Tensor) -> None:
    blocks, interleaved = _phases(out, self, factor)
    blocks.copy_(interleaved)


def channel_shuffle(self: Tensor, groups: int, *, out: Tensor) -> None:
    out.unflatten(1, (-1, groups)).copy_(self.unflatten(1, (groups, -1)).transpose(1, 2))


def _phases(deep: Tensor, wide: Tensor, factor: int) -> tuple[Tensor, Tensor]:
    """Matching views of `deep` (pixels in channels) and `wide` (pixels in place)."""
    *planes, height, width = *wide.shape[:-2], *deep.shape[-2:]
    blocks = deep.view(*planes, factor, factor, height, width)
    interleaved = wide.view(*planes, height, factor, width, factor)
    return blocks, interleaved.movedim((-3, -1), (-4, -3))
