"""Reversing, rotating, repeating and unfolding."""

from collections.abc import Sequence

from torch import Tensor

from ._common import empty, require, require_shape, wrap_dim
from ._dimensions import distinct_dims


def narrow_copy_on_cpu(
    x: Tensor, dim: int, start: int, length: int, out: Tensor | None = None
) -> Tensor:
    """Replaces the CPU's `out=` kernel, which writes as if `out` were contiguous."""
    result = x.narrow_copy(dim, start, length)
    if out is None:
        return result
    require(out.dtype == x.dtype, f"Expected out to have dtype {x.dtype}, but got {out.dtype}")
    return out.resize_(result.shape).copy_(result)


def check_flip(x: Tensor, dims: Sequence[int]) -> None:
    distinct_dims(dims, x.dim())


def roll(x: Tensor, shifts: Sequence[int], dims: Sequence[int]) -> Tensor:
    require(shifts, "`shifts` required")
    require(
        len(shifts) == (len(dims) or 1),
        f"shifts and dimensions must align. shifts: {len(shifts)}, dims:{len(dims)}",
    )
    for dim in dims if x.numel() else ():
        require(x.dim(), f"Dimension specified as {dim} but tensor has no dimensions", IndexError)
        wrap_dim(dim, x.dim())
    return x


def check_repeat_interleave(repeats: Tensor, output_size: int | None) -> None:
    require(repeats.dim() == 1, "repeat_interleave only accept 1D vector as repeat")
    require((output_size or 0) >= 0, f"output_size can not be negative, but got {output_size}")


def unfold_backward(grad: Tensor, shape: Sequence[int], dim: int, size: int, step: int) -> Tensor:
    require(step > 0, f"step is {step} but must be > 0", ValueError)
    dim = wrap_dim(dim, len(shape))
    unfolded = [(n - size) // step + 1 if each == dim else n for each, n in enumerate(shape)]
    require_shape("grad_in", grad, [*unfolded, size])
    return empty(shape, grad.dtype)
