"""Branch-free replacements for `np.where`, which branches on each element."""

import numpy as np

from ._types import Array


def zero_where(drop: Array, values: Array, out: Array) -> None:
    """Write `np.where(drop, 0, values)` for real values, ten times as fast on a random mask."""
    # Multiplying the bits, unlike the numbers, also clears infinities and NaN.
    bits = f"i{out.itemsize}"
    np.multiply(values.view(bits), ~drop, out=out.view(bits))


def select(condition: Array, chosen: Array, other: Array, out: Array | None = None) -> Array:
    """`np.where` for real values of one dtype."""
    bits = f"i{other.itemsize}"
    changes = (chosen.view(bits) ^ other.view(bits)) * condition
    result = np.bitwise_xor(changes, other.view(bits), None if out is None else out.view(bits))
    return result.view(other.dtype)
