"""Reductions over consecutive segments of one dimension."""

import torch
from torch import Tensor

from ...launching import Fault, Kernel
from ._geometry import around

_FORWARD = Kernel("segments.forward")
_BACKWARD = Kernel("segments.backward")
_BAD_SEGMENT = Fault(
    RuntimeError,
    "segment_reduce(): a segment runs from {0} to {1}. Segments must lie within data, and lengths "
    "must not be negative. Unless unsafe is given, lengths must sum to the size of data.",
)

# As in the enum of templates/kernels/segments.c.jinja.
_RULES = {"sum": 0, "mean": 1, "prod": 2, "max": 3, "amax": 3, "min": 4, "amin": 4}


def _layout(
    data: Tensor,
    reduce: str,
    lengths: Tensor | None,
    offsets: Tensor | None,
    axis: int,
    initial: float | None,
) -> tuple[Tensor | float, ...]:
    if offsets is None:
        assert lengths is not None
        offsets = torch.nn.functional.pad(lengths, (1, 0)).cumsum(-1)
    _, length, inner = around(data.shape, axis)
    segments = offsets.shape[-1] - 1
    rule = _RULES[reduce]
    return offsets.long(), segments, length, inner, rule, initial or 0, initial is not None


def segment_reduce(
    data: Tensor,
    reduce: str,
    lengths: Tensor | None,
    indices: Tensor | None,
    offsets: Tensor | None,
    axis: int,
    unsafe: bool,
    initial: float | None,
    *,
    out: Tensor,
) -> None:
    layout = _layout(data, reduce, lengths, offsets, axis, initial)
    _FORWARD(out.numel(), out, data, *layout, offsets is None and not unsafe, _BAD_SEGMENT)


def segment_reduce_backward(
    grad: Tensor,
    output: Tensor,
    data: Tensor,
    reduce: str,
    lengths: Tensor | None,
    offsets: Tensor | None,
    axis: int,
    initial: float | None,
    *,
    out: Tensor,
) -> None:
    layout = _layout(data, reduce, lengths, offsets, axis, initial)
    _BACKWARD(grad.numel(), out.zero_(), grad, output, data, *layout, False, _BAD_SEGMENT)
