"""What convolution, pooling and padding share: images, and a window that slides over them."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from torch import Tensor

from ._common import require

Sizes: TypeAlias = Sequence[int]


def require_lengths(length: int, **arguments: Sizes) -> None:
    for name, values in arguments.items():
        require(
            len(values) == length,
            f"It is expected {name} equals to {length}, but got size {len(values)}",
        )


def require_planes(x: Tensor, rank: int, *, filled: int | None = None) -> None:
    """Require channels and `rank` spatial dimensions, after an optional batch dimension.

    The last `filled` dimensions must not be empty. By default, those are all but the batch.
    """
    require(
        x.dim() in (rank + 1, rank + 2) and 0 not in x.shape[-(filled or rank + 1) :],
        f"Expected {rank + 1}D or {rank + 2}D (batch mode) tensor with possibly 0 batch size "
        f"and other non-zero dimensions for input, but got: {list(x.shape)}",
    )


def require_dimensions(name: str, tensor: Tensor | None, least: int) -> None:
    """Raise the IndexError that the CPU raises when it reads a size that `tensor` lacks."""
    if tensor is not None and tensor.dim() < least:
        raise IndexError(
            f"Dimension out of range: {name} needs at least {least} dimensions, "
            f"but has shape {list(tensor.shape)}"
        )


def require_room(size: Sizes, output_size: Sizes) -> None:
    require(
        min(output_size) > 0,
        f"Given input size {list(size)}, the calculated output size {list(output_size)} "
        "is too small",
    )


def per_axis(name: str, values: Sizes, rank: int) -> Sizes:
    """Expand an argument that may give a single value for all spatial dimensions."""
    require(
        len(values) in (1, rank),
        f"{name} must be a single int or {rank} ints, but got {list(values)}",
    )
    return list(values) * (rank // len(values))


class Window(NamedTuple):
    """Each field has an item per spatial dimension."""

    kernel: Sizes
    stride: Sizes
    padding: Sizes
    dilation: Sizes

    @classmethod
    def checked(
        cls,
        rank: int,
        kernel: Sizes,
        stride: Sizes,
        padding: Sizes,
        dilation: Sizes,
        crops: bool = False,
    ) -> "Window":
        """Validate the arguments and expand them. With `crops`, the padding may be negative."""
        fields = []
        for name, values in zip(cls._fields, (kernel, stride, padding, dilation), strict=True):
            fields.append(per_axis(name, values, rank))
            least, bound = (0, "non-negative") if name == "padding" else (1, "greater than zero")
            allowed = min(values) >= least or (crops and name == "padding")
            require(allowed, f"{name} should be {bound}, but got {list(values)}")
        return cls(*fields)

    def counts(self, size: Sizes, ceil_mode: bool = False) -> Sizes:
        """How many windows fit along each dimension of an image of this size."""
        counts = []
        for length, kernel, stride, padding, dilation in zip(size, *self, strict=True):
            room = length + 2 * padding - dilation * (kernel - 1) - 1
            count = (room + ceil_mode * (stride - 1)) // stride + 1
            starts_in_padding = ceil_mode and (count - 1) * stride >= length + padding
            counts.append(count - starts_in_padding)
        require_room(size, counts)
        return counts
