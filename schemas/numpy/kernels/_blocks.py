"""Splitting work so that its temporaries have a fixed size, whatever the size of the job."""

from collections.abc import Iterator

# One MiB of float32. A few such arrays fit in the CPU's cache, and each is still large enough to
# make the overhead of a NumPy call negligible.
BLOCK_ELEMENTS = 1 << 18


def block_slices(count: int, elements_each: int) -> Iterator[slice]:
    """Slices that cover `count` items, given the temporary elements that one item needs."""
    step = max(1, BLOCK_ELEMENTS // max(1, elements_each))
    for start in range(0, count, step):
        yield slice(start, min(start + step, count))
