"""Writing and reducing by index.

Note [Scattering without atomics]
A *term* is an element of the source, a *place* is a position along the indexed dimension of the
table, and a *lane* is a line of terms along that dimension. Only terms of the same lane can write
the same element. Two methods keep work items from racing.

In order: an item reads some lanes from end to end, and applies only the terms that fall in its own
range of places. So the last term wins, and a sum rounds as on the CPU. This needs no scratch
memory. A long sum into small slices also uses this method, because a sort would cost far more than
the additions. It stays accurate by keeping rounding errors (*carries*) in a second tensor.

By groups: a stable sort brings equal indices together, and an item reduces each group in registers.
This method is needed to count the terms of a mean, to round a half type only once, and to keep
other long sums accurate.
"""

import torch
from torch import Tensor
from torch.types import Number

from ...launching import RUN, Kernel, stored_dtype
from ._geometry import ceil_div
from ._indices import Bounds, as_int64, checked, unexpanded
from ._walks import coordinate, launch_walks, plan_walks, replaced

_ASSIGN = Kernel("scatter.assign")
_COMBINE = Kernel("scatter.combine")
_ADD_CARRYING = Kernel("scatter.add_carrying")
_REDUCE_GROUPS = Kernel("scatter.reduce_groups")

# As in templates/kernels/scatter.c.jinja.
_REDUCTIONS = {"add": 0, "sum": 0, "mean": 1, "multiply": 2, "prod": 2, "amax": 3, "amin": 4}

# A plain float32 sum of this many equal terms is still correct to about four digits.
_LONGEST_PLAIN_SUM = 4096
# Splitting the places into more ranges gives more work items, but each range reads all the indices
# again. That pays on a GPU, where RUN is small.
_FEWEST_ITEMS = max(4, 4096 // RUN)
_LEAST_ELEMENTS_PER_RANGE = 64 * RUN
# Reading an index costs about as much as writing this many consecutive elements.
_ELEMENTS_PER_INDEX = 32
# Sorting one index costs about as much as compensated addition of this many elements.
_ELEMENTS_PER_SORTED_INDEX = 8


def start_from(x: Tensor, out: Tensor) -> None:
    """Copy `x` to `out`, unless the operator runs in place."""
    if out is not x:
        out.copy_(x)


def along(index: Tensor, dim: int, source: Tensor) -> Tensor:
    """Expand a vector of indices along `dim` to the shape of `source`, as `scatter` needs."""
    strides = replaced((0,) * source.dim(), dim, index.stride(0) if index.dim() else 0)
    return index.as_strided(source.shape, strides)


def scatter(
    table: Tensor,
    dim: int,
    index: Tensor,
    bounds: Bounds,
    source: Tensor,
    reduce: str | None = None,
    include_self: bool = True,
    alpha: Number = 1,
) -> None:
    """Assign `source` to `table` at `index`, or reduce `alpha * source` into it.

    `source` must have the shape of `index`.
    """
    if not source.numel():
        return
    if reduce is None:
        _in_order(_ASSIGN, table, dim, index, bounds, source)
        return
    is_sum = _REDUCTIONS[reduce] == _REDUCTIONS["sum"]
    is_long_sum = is_sum and table.is_floating_point() and source.shape[dim] > _LONGEST_PLAIN_SUM
    is_half = table.is_floating_point() and table.itemsize < 4
    if reduce == "mean" or is_half or (is_long_sum and not _suits_carrying(table, dim, index)):
        places = checked(unexpanded(index, dim), table.shape[dim], bounds)
        places, order = places.sort(dim=dim, stable=True)
        reduce_groups(table, dim, places, order, source, reduce, include_self, alpha)
        return
    if not include_self:
        identity = source.new_full((), _identity(reduce, source.dtype)).expand(source.shape)
        _in_order(_ASSIGN, table, dim, index, bounds, identity)
    if is_long_sum:
        _in_order(_ADD_CARRYING, table, dim, index, bounds, source, torch.zeros_like(table), alpha)
    else:
        _in_order(_COMBINE, table, dim, index, bounds, source, _REDUCTIONS[reduce], alpha)


def _suits_carrying(table: Tensor, dim: int, index: Tensor) -> bool:
    """Whether compensated addition is faster than a sort, and needs no more memory."""
    distinct = unexpanded(index, dim).numel()
    is_narrow = index.numel() < _ELEMENTS_PER_SORTED_INDEX * distinct
    return is_narrow and table.numel() <= 4 * distinct and table.is_contiguous()


def _identity(reduce: str, dtype: torch.dtype) -> Number:
    if dtype.is_floating_point:
        lowest, highest = -torch.inf, torch.inf
    else:
        info = None if dtype == torch.bool else torch.iinfo(stored_dtype(dtype))
        lowest, highest = (info.min, info.max) if info else (0, 1)
    return (0, 0, 1, lowest, highest)[_REDUCTIONS[reduce]]


def _in_order(
    kernel: Kernel,
    table: Tensor,
    dim: int,
    index: Tensor,
    bounds: Bounds,
    source: Tensor,
    *arguments: Tensor | Number,
) -> None:
    index = as_int64(index)
    size, pitch, length = table.shape[dim], table.stride(dim), source.shape[dim]
    operands = (table, source, index, size, pitch, bounds.from_end, bounds.fault)
    lane = (length, source.stride(dim), index.stride(dim))
    shape = replaced(source.shape, dim, 1)
    for walk in plan_walks(shape, table.stride(), source.stride(), index.stride()):
        table_step, _, index_step = walk.strides[:3]
        # The inner loop runs across lanes if the table's stride between lanes is less than along
        # `dim`.
        across = walk.positions > 1 and table_step < pitch
        lanes = max(RUN // length, min(RUN, 256 if index_step else 1024) if across else 1)
        runs = ceil_div(walk.positions, lanes)
        shared = walk.sizes[0] if across and not index_step else 1
        ranges = min(
            max(_FEWEST_ITEMS, shared // _ELEMENTS_PER_INDEX) // runs,
            min(lanes, walk.positions) * min(length, size) // _LEAST_ELEMENTS_PER_RANGE,
        )
        places = max(ceil_div(size, max(ranges, 1)), 1)
        items = runs * max(ceil_div(size, places), 1)
        kernel(items, *operands, *lane, lanes, places, across, *walk, *arguments)


def reduce_groups(
    table: Tensor,
    dim: int,
    places: Tensor,
    order: Tensor,
    source: Tensor,
    reduce: str,
    include_self: bool,
    alpha: Number = 1,
    weights: Tensor | None = None,
) -> None:
    """Reduce the terms of `source` at the positions `order` into `table` at `places`.

    `places` must be sorted along `dim`, and each must be in range or -1. `places`, `order` and
    `weights` have one shape, which broadcasts to that of `source` in the other dimensions. If
    given, `weights` replaces `alpha`.
    """
    length = places.shape[dim]
    shape = replaced(source.shape, dim, length)
    places, order = places.contiguous(), order.contiguous()
    of_places = places.expand(shape).stride()
    of_table, of_source = replaced(table.stride(), dim, 0), replaced(source.stride(), dim, 0)
    # Walks are ordered by the first operand's strides, so lanes with the same places are innermost.
    walks = plan_walks(shape, of_places, of_table, of_source, coordinate(len(shape), dim))
    pitches = (table.stride(dim), length, source.stride(dim), of_places[dim])
    how = (_REDUCTIONS[reduce], include_self, alpha)
    launch_walks(_REDUCE_GROUPS, walks, table, source, places, order, weights, *pitches, *how)
