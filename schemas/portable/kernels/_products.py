"""The matrix product that all other products use, and the choice of a kernel for it."""

import functools
from typing import NamedTuple

import torch
from torch import Tensor

from ...launching import RUN, Kernel, real_dtype
from ._geometry import ceil_div

Sizes = tuple[int, ...]

# A longer sum is split, which spreads it over work items and bounds its rounding error.
_LONGEST_PIECE = max(8 * RUN, 1024)
_MOST_PARTIAL_SUMS = 1 << 20


class _Method(NamedTuple):
    """A kernel, and the best size for the block of the result that each work item computes."""

    kernel: Kernel
    rows: int
    columns: int


_TILES = _Method(Kernel("matmul.tiles"), *((192, 64) if RUN > 1 else (6, 2)))
_DOTS = _Method(Kernel("matmul.dots"), *((8, 16) if RUN > 1 else (1, 1)))
_SCALED_ROWS = _Method(Kernel("matmul.scaled_rows"), *((4, 1024) if RUN > 1 else (1, 1)))


class _Product(NamedTuple):
    """The batches, rows, columns and depth, and each tensor's strides by batch, row and column."""

    sizes: Sizes
    out: Sizes
    bias: Sizes
    a: Sizes
    b: Sizes

    def transposed(self) -> "_Product":
        """The same product, as `b.mT @ a.mT`."""
        sizes, out, bias, a, b = ((each[0], each[2], each[1], *each[3:]) for each in self)
        return _Product(sizes, out, bias, b, a)


class _Plan(NamedTuple):
    kernel: Kernel
    items: int
    pieces: int
    piece: int
    is_transposed: bool
    product: _Product


def multiply(
    out: Tensor,
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    alpha: float = 1,
    beta: float = 1,
) -> None:
    """Write `alpha * a @ b + beta * bias`, for matrices or batches of them, with any strides.

    The bias broadcasts, and may be `out` itself.
    """
    kernel, items, pieces, piece, is_transposed, product = _plan(
        out.dtype.is_floating_point,
        a.shape,
        b.shape,
        out.stride(),
        a.stride(),
        b.stride(),
        *(() if bias is None else (bias.shape, bias.stride())),
    )
    if is_transposed:
        a, b = b, a
    if pieces == 1:
        kernel(items, out, None, bias, a, b, alpha, beta, items, piece, *product)
        return
    shape = (*out.shape[:-2], pieces, *out.shape[-2:])
    partial = torch.empty(shape, dtype=real_dtype(out.dtype), device=out.device)
    kernel(items, None, partial, None, a, b, alpha, 0, items, piece, *product)
    total = partial.sum(-3)
    out.copy_(total if bias is None else total.add_(bias, alpha=beta))


def widened(x: Tensor) -> Tensor:
    """`x`, in float32 if it is of a half type, so that a result of several steps rounds once."""
    return x.to(real_dtype(x.dtype)) if x.dtype.is_floating_point else x


@functools.lru_cache(maxsize=1024)
def _plan(
    is_floating: bool,
    a_shape: Sizes,
    b_shape: Sizes,
    out_strides: Sizes,
    a_strides: Sizes,
    b_strides: Sizes,
    bias_shape: Sizes = (),
    bias_strides: Sizes = (),
) -> _Plan:
    batches, rows, depth = (1, *a_shape)[-3:]
    columns = b_shape[-1]
    room = _MOST_PARTIAL_SUMS // max(batches * rows * columns, 1) if is_floating else 1
    pieces = max(min(ceil_div(depth, _LONGEST_PIECE), room), 1)
    piece = max(ceil_div(depth, pieces), 1)
    if pieces > 1:
        out_strides = (rows * columns, columns, 1)
    bias_strides = tuple(s * (n > 1) for n, s in zip(bias_shape, bias_strides, strict=True))
    strides = ((0, 0, 0, *s)[-3:] for s in (out_strides, bias_strides, a_strides, b_strides))
    given = _Product((batches, rows, columns, depth), *strides)

    transposed = given.transposed()
    method = _thin_method(product := transposed if columns < rows else given)
    # The `tiles` kernel is best unless the result has very few rows or columns. The other two
    # kernels have more overhead for each element of the result, which matters less at a large
    # depth.
    if is_floating and min(rows, columns) > (method.rows if depth >= 256 else 2):
        method, product = _TILES, min(given, transposed, key=_cycles_in_tiles)
    _, rows, columns, _ = product.sizes
    items = batches * pieces * ceil_div(rows, method.rows) * ceil_div(columns, method.columns)
    return _Plan(method.kernel, items, pieces, piece, product is transposed, product)


def _thin_method(product: _Product) -> _Method:
    """The kernel for a product with few rows: the one that reads `b` in memory order."""
    has_consecutive_rows = product.b[2] == 1 and product.sizes[2] >= 8
    return _SCALED_ROWS if has_consecutive_rows else _DOTS


def _cycles_in_tiles(product: _Product) -> float:
    """A rough cost of the `tiles` kernel.

    Copies with stride 1 are vectorised, and count as free.
    """
    _, rows, columns, depth = product.sizes
    arithmetic = 6 * ceil_div(rows, 6) * ceil_div(columns, 32) * depth
    packing = ceil_div(rows, _TILES.rows) * columns * depth * (product.b[2] != 1)
    storing = 8 * rows * columns * (product.out[2] != 1)
    return arithmetic + packing + storing
