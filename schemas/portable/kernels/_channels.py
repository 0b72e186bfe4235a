"""The steps that batch and group normalisation share.

Note [Sets of lines]
Both norms compute statistics for each line of a tensor, in memory order (see Note [Tiles]). They
merge the statistics of each *set* of lines that share a mean and a variance: a channel for batch
norm, and one sample's group for group norm. Then they apply an affine map to each line.

Lines are numbered by (sample, set, member, cell). A set's *members* are its channels, and the
*cells* are the lines of one channel in one sample.
"""

import math
from typing import NamedTuple

from torch import Tensor

from ...launching import Kernel, real_dtype
from ._tiles import Tiles, scratch, tiles
from ._working import Results, packed

_MOMENTS = Kernel("channel_norm.moments")
_MERGE = Kernel("channel_norm.merge")
_NORMALIZE = Kernel("channel_norm.normalize")
_GRADIENT_SUMS = Kernel("channel_norm.gradient_sums")
_DIFFERENTIATE = Kernel("channel_norm.differentiate")
_AFFINE = Kernel("channel_norm.affine")

# A plane with fewer elements is too short to vectorise, so lines run along the batch if it is
# longer.
_SMALL_PLANE = 64

_Pair = tuple[Tensor | None, Tensor | None]


class Sets(NamedTuple):
    samples: int
    sets: int
    members: int
    cells: int
    channels: int


def merge_moments(partials: Tensor, tiling: Tiles, sets: Sets) -> Tensor:
    """For each set: an estimate `center` of its mean, and the sums of x - center and its square."""
    merged = partials.new_empty((sets.sets, 3))
    _MERGE(sets.sets, merged, partials, *sets, *tiling.sizes)
    return merged


class Channels(NamedTuple):
    tiling: Tiles
    sets: Sets
    is_last: bool
    """Whether the channels are innermost in memory."""
    is_batch: bool

    @classmethod
    def of_batch(cls, x: Tensor) -> "Channels":
        batch, channels, *plane = x.shape
        area, is_last = math.prod(plane), _has_channels_last(x)
        if is_last:
            tiling, samples, cells = tiles(1, batch * area, channels), 1, 1
        elif area < min(batch, _SMALL_PLANE):
            tiling, samples, cells = tiles(1, batch, channels * area), 1, area
        else:
            tiling, samples, cells = tiles(batch * channels, area), batch, 1
        return cls(tiling, Sets(samples, channels, 1, cells, channels), is_last, True)

    @classmethod
    def of_groups(cls, x: Tensor, batch: int, channels: int, area: int, groups: int) -> "Channels":
        is_last = _has_channels_last(x) and x.shape[:2] == (batch, channels)
        tiling = (
            tiles(batch, area, channels) if is_last or area == 1 else tiles(batch * channels, area)
        )
        return cls(tiling, Sets(1, batch * groups, channels // groups, 1, channels), is_last, False)

    def ordered(self, tensor: Tensor) -> Tensor:
        return tensor.movedim(1, -1) if self.is_last else tensor

    def packed(self, tensor: Tensor, like: Tensor) -> Tensor:
        return packed(self.ordered(tensor), like.dtype)

    def moments(self, x: Tensor) -> Tensor:
        """The merged moments of each set.

        Here and below, `x` and `grad` must come from `self.packed`.
        """
        partials = self.tiling.partials(x, 3)
        _MOMENTS(self.tiling.items, x, partials, *self.tiling.sizes)
        return merge_moments(partials, self.tiling, self.sets)

    def normalize(
        self,
        x: Tensor,
        moments: Tensor | None,
        *,
        eps: float = 0.0,
        parameters: _Pair = (None, None),
        running: _Pair = (None, None),
        momentum: float = 0.0,
        out: Tensor | None = None,
        mean: Tensor | None = None,
        invstd: Tensor | None = None,
        variance: Tensor | None = None,
    ) -> None:
        """Normalise by `moments` and update the running statistics.

        If `moments` is None, normalise by the running statistics instead.
        """
        real, sets = real_dtype(x.dtype), self.sets
        coefficients = None if out is None else scratch(x, self.tiling.lines, 4)
        with Results() as results:
            take = packed if moments is None else results.updated
            _NORMALIZE(
                sets.sets,
                coefficients,
                *[results.written(each, real) for each in (mean, invstd, variance)],
                *[take(each, real) for each in running],
                moments,
                *[packed(each, real) for each in parameters],
                momentum,
                eps,
                self.is_batch,
                x.numel() // max(sets.sets, 1),
                *sets,
            )
        if out is not None and coefficients is not None:
            self.affine(x, None, coefficients, out)

    def differentiate(
        self,
        grad: Tensor,
        x: Tensor,
        statistics: tuple[Tensor, Tensor],
        weight: Tensor | None,
        training: bool,
        out: tuple[Tensor | None, ...],
    ) -> None:
        """Fill `out` with the gradients of input, weight and bias.

        The last two have one element for each member of each set.
        """
        real, sets, tiling = real_dtype(x.dtype), self.sets, self.tiling
        mean, invstd = packed(statistics[0], real), packed(statistics[1], real)
        by_input, partials = out[0], tiling.partials(x, 3)
        width = sets.members * sets.cells
        _GRADIENT_SUMS(tiling.items, grad, x, mean, sets.sets, width, partials, *tiling.sizes)
        coefficients = None if by_input is None else scratch(x, tiling.lines, 4)
        with Results() as results:
            written = (coefficients, results.written(out[1], real), results.written(out[2], real))
            read = (partials, mean, invstd, packed(weight, real), training)
            _DIFFERENTIATE(sets.sets, *written, *read, *sets, *tiling.sizes)
        if by_input is not None and coefficients is not None:
            self.affine(x if training else grad, grad if training else None, coefficients, by_input)

    def affine(self, x: Tensor, grad: Tensor | None, coefficients: Tensor, out: Tensor) -> None:
        """Write `(x - a) * b + c + grad * d`, with the four `coefficients` of each line."""
        with Results() as results:
            arguments = (results.written(self.ordered(out), x.dtype), x, grad, coefficients)
            _AFFINE(self.tiling.items, *arguments, *self.tiling.sizes, ADDS_GRAD=grad is not None)


def _has_channels_last(x: Tensor) -> bool:
    return x.dim() > 2 and not x.is_contiguous() and x.movedim(1, -1).is_contiguous()
