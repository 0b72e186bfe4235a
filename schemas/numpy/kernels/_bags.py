"""The reductions of embedding_bag, without an intermediate array that has a row for each index.

`rows` lists the table rows of the first bag, then those of the second, and so on. All must be in
range.
"""

from collections.abc import Iterator

import numpy as np
import scipy

from ._blocks import block_slices
from ._conversion import widened
from ._halves import clear, widen
from ._sparse import Matrix
from ._types import Array, DType


def bag_bounds(sizes: Array) -> Array:
    """Where each bag starts, and then where the last one ends."""
    return np.cumulative_sum(sizes, dtype=np.int64, include_initial=True)


def bag_matrix(
    rows: Array, bounds: Array, weights: Array | None, count: int, dtype: DType
) -> Matrix:
    """The sparse matrix that maps a table of `count` rows to the bags' weighted sums."""
    weights = np.ones(len(rows), dtype) if weights is None else weights
    return scipy.sparse.csr_array((weights, rows, bounds), shape=(len(bounds) - 1, count))


def bag_sums(table: Array, rows: Array, sizes: Array, weights: Array | None) -> Array:
    table, dtype = prepared(table, len(rows)), widened(table.dtype)
    bounds = bag_bounds(sizes)
    if table.dtype == dtype and table.flags.c_contiguous:
        return bag_matrix(rows, bounds, weights, len(table), dtype) @ table
    # SciPy would convert the whole table, which is larger than the rows that the bags use.
    sums = np.zeros((len(sizes), table.shape[1]), dtype)
    for part in block_slices(len(rows), table.shape[1]):
        first, last = bounds.searchsorted((part.start, part.stop - 1), "right")
        count = part.stop - part.start
        within = np.concatenate(((0,), bounds[first:last] - part.start, (count,)))
        shares = None if weights is None else weights[part]
        matrix = bag_matrix(np.arange(count), within, shares, count, dtype)
        sums[first - 1 : last] += matrix @ gathered(table, rows[part])
    return sums


def bag_maxima(table: Array, rows: Array, sizes: Array, maxima: Array, winners: Array) -> None:
    """Write each bag's maxima and the first rows that attain them, or zeros for an empty bag.

    As on the CPU, a NaN is the maximum only if it comes first in its bag.
    """
    table, ends = prepared(table, len(rows)), np.cumsum(sizes)
    clear(maxima)
    winners.fill(0)
    for bags in _similar_bags(sizes, table.shape[1]):
        starts, lasts = ends[bags] - sizes[bags], ends[bags] - 1
        best, best_rows = gathered(table, rows[starts]), rows[starts, None]
        for part in block_slices(sizes[bags[0]], table.shape[1]):
            # Layer k holds the kth row of each bag. A shorter bag repeats its last row.
            layers = rows.take(np.minimum(starts + np.r_[part][:, None], lasts))
            vectors = gathered(table, layers)
            peak = np.fmax.reduce(vectors)
            # This computes argmax along axis 0. NumPy's own is slow along any axis but the last.
            countdown = np.arange(len(layers), dtype=np.int32)[::-1, None, None]
            first = len(layers) - 1 - np.maximum.reduce((vectors == peak) * countdown)
            is_better = peak > best
            best = np.where(is_better, peak, best)
            best_rows = np.where(is_better, np.take_along_axis(layers.T, first, 1), best_rows)
        maxima[bags], winners[bags] = best, best_rows


def gathered(table: Array, rows: Array) -> Array:
    """A widened copy of `table[rows]`."""
    # `take` is faster than indexing, but would first copy the whole of a strided table.
    return widen(table.take(rows, 0) if table.flags.c_contiguous else table[rows])


def prepared(table: Array, reads: int) -> Array:
    """`table`, widened and made contiguous if that is cheaper than converting `reads` rows."""
    return np.ascontiguousarray(widen(table)) if reads > len(table) else table


def _similar_bags(sizes: Array, width: int) -> Iterator[Array]:
    """Yield the indices of the non-empty bags, longest first, in groups that fill a block."""
    waiting = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    while len(waiting):
        bags = waiting[next(block_slices(len(waiting), int(sizes[waiting[0]]) * width))]
        waiting = waiting[len(bags) :]
        yield bags
