"""Windows over a batch of volumes, whose axes are (sample, channel, depth, height, width)."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from torch import Tensor

from ...launching import RUN, Kernel
from ._geometry import ceil_div
from ._products import Sizes

_UNFOLD = Kernel("convolution.unfold")
_FOLD = Kernel("convolution.fold")
_CORRELATE = Kernel("convolution.correlate")
_SPREAD = Kernel("convolution.spread")


class Windows(NamedTuple):
    """The geometry of a sliding filter, with three values in each field.

    `taps` is the filter's size. `origin` is the image position of the first window's first tap,
    which is minus the padding.
    """

    taps: Sizes
    stride: Sizes
    dilation: Sizes
    origin: Sizes

    @classmethod
    def of(
        cls,
        taps: Sequence[int],
        stride: Sequence[int],
        padding: Sequence[int],
        dilation: Sequence[int],
    ) -> "Windows":
        """From an operator's arguments, in which one value may stand for every axis."""

        def filled(values: Sequence[int], filler: int) -> Sizes:
            return (filler, filler, *tuple(values) * (len(taps) // len(values)))[-3:]

        origin = [-each for each in padding]
        return cls(filled(taps, 1), filled(stride, 1), filled(dilation, 1), filled(origin, 0))

    def reach(self, counts: Sequence[int]) -> Sizes:
        """Along each axis, the image position just past the end of the first `counts` windows."""
        return tuple(
            origin + (count - 1) * stride + (taps - 1) * dilation + 1
            for count, taps, stride, dilation, origin in zip(counts, *self, strict=True)
        )

    def mirrored(self) -> "Windows":
        """The windows with which `correlate` by a flipped filter is `spread`, at stride 1."""
        return self._replace(origin=tuple(1 - end for end in self.reach((1, 1, 1))))

    def are_inside(self, image: Tensor, counts: Sequence[int]) -> bool:
        ends = zip(self.reach(counts), image.shape[2:], strict=True)
        return min(self.origin) >= 0 and all(end <= size for end, size in ends)

    def blocks(
        self, image: Tensor, response: Tensor, most: int
    ) -> Iterator[tuple["Windows", Tensor, Tensor]]:
        """Yield blocks of at most `most` windows, each with its slices of `image` and `response`.

        `response` has one element for each window.
        """
        sizes = (len(response), *response.shape[2:])
        if math.prod(sizes) <= most:
            yield self, image, response
            return
        box = _box(sizes, most)
        for corner in itertools.product(*map(range, (0,) * 4, sizes, box)):
            samples, *spans = (slice(at, at + n) for at, n in zip(corner, box, strict=True))
            starts = tuple(
                o + at * s for o, at, s in zip(self.origin, corner[1:], self.stride, strict=True)
            )
            ends = self._replace(origin=starts).reach(box[1:])
            places = (slice(max(a, 0), max(b, 0)) for a, b in zip(starts, ends, strict=True))
            part = self._replace(origin=tuple(min(start, 0) for start in starts))
            yield part, image[samples, :, *places], response[samples, :, *spans]

    def unfold(self, columns: Tensor, image: Tensor) -> None:
        """Copy each tap's element to `columns`, whose last axis is the tap. Padding gives zeros."""
        if not self.are_inside(image, columns.shape[2:5]):
            columns.zero_()
        self._launch(_UNFOLD, (columns, image), image, columns)

    def fold(self, image: Tensor, columns: Tensor) -> None:
        """The adjoint of `unfold`: add each element of `columns` to its element of `image`."""
        self._launch(_FOLD, (image, columns), image, columns)

    def correlate(self, response: Tensor, image: Tensor, weight: Tensor) -> None:
        """Add to `response` the windows' products with one contiguous filter for each channel."""
        self._launch(_CORRELATE, (response, image, weight), image, response)

    def spread(self, image: Tensor, response: Tensor, weight: Tensor) -> None:
        """The adjoint of `correlate`: add the filters, scaled by `response`, to `image`."""
        self._launch(_SPREAD, (image, response, weight), image, response)

    def _launch(
        self, kernel: Kernel, tensors: tuple[Tensor, ...], image: Tensor, columns: Tensor
    ) -> None:
        if not (image.numel() and columns.numel()):
            return
        samples, channels, *sizes = tensors[0].shape[:5]
        box = _box(sizes, RUN)
        items = samples * channels * math.prod(map(ceil_div, sizes, box))
        layouts = image.shape[2:], image.stride(), columns.shape[2:5], columns.stride()
        kernel(items, *tensors, box, channels, *layouts, *self)


def as_volumes(x: Tensor) -> Tensor:
    return x if x.dim() == 5 else x.view(*x.shape[:2], *(1, 1, *x.shape[2:])[-3:])


def _box(sizes: Sequence[int], most: int) -> Sizes:
    """The sides of a box of at most `most` elements that are consecutive in row-major order."""
    sides: Sizes = ()
    for size in reversed(sizes):
        sides = (ceil_div(size, ceil_div(size, most)), *sides)
        most = max(most // size, 1)
    return sides
