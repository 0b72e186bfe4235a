"""Ranges, identity matrices and the indices of triangles."""

import ctypes
import math

import torch
from torch import Tensor

from ...launching import RUN, Kernel
from ._geometry import ceil_div

_INTEGERS = Kernel("factories.integers")
_REALS = Kernel("factories.reals")

_TINY = 2.0**-60


def progression(start: float, end: float, step: float, *, out: Tensor) -> None:
    if out.is_floating_point():
        _fill(out, start, step, 0)
    else:
        _INTEGERS(ceil_div(out.numel(), RUN), out, out.numel(), int(start), int(step))


def linspace(start: float, end: float, steps: int, *, out: Tensor) -> None:
    if steps == 1:
        out.fill_(start)
        return
    # The values often serve as coordinates, so every step is rounded exactly as on the CPU.
    start, end = _rounded(start.real, out.dtype), _rounded(end.real, out.dtype)
    dtype = torch.float32 if out.is_floating_point() and out.itemsize < 8 else torch.float64
    _fill_from_both_ends(
        out, start, end, _rounded(_rounded(end - start, dtype) / (steps - 1), dtype)
    )


def logspace(start: float, end: float, steps: int, base: float, *, out: Tensor) -> None:
    start, end = start.real, end.real
    if steps > 1:
        start, end = _rounded(start, out.dtype), _rounded(end, out.dtype)
        _fill_from_both_ends(out, start, end, (end - start) / (steps - 1), base)
    else:
        _fill_from_both_ends(out, start, start, 0, base)


def _fill_from_both_ends(
    out: Tensor, start: float, end: float, step: float, base: float | None = None
) -> None:
    """Compute the first half of `out` from `start` and the second from `end`, so both are exact."""
    # Integers are truncated from float64 as on the CPU, since less precision could change them by
    # one.
    values = out if out.is_floating_point() else torch.empty_like(out, dtype=torch.float64)
    front, back = values.view(-1).tensor_split([out.numel() // 2])
    _fill(front, start, step, 0, base)
    _fill(back, end, step, 1 - len(back), base)
    if values is not out:
        out.copy_(values)


def _fill(out: Tensor, origin: float, step: float, first: int, base: float | None = None) -> None:
    # Scaling keeps the low parts of tiny numbers from underflowing, and the distance between huge
    # numbers from overflowing.
    scale = _TINY if max(abs(origin), abs(step)) < _TINY else 4
    pairs = (*_pair(origin / scale, out.dtype), *_pair(step / scale, out.dtype))
    high, low = _pair(base or 0, out.dtype)
    power = (high, low / high if high else 0, base is not None)
    _REALS(ceil_div(out.numel(), RUN), out, out.numel(), first, *pairs, scale, *power)


def _pair(number: float, dtype: torch.dtype) -> tuple[float, float]:
    """Split `number` into the nearest value of the kernel's `Real` type, and the remainder."""
    high = float(number) if dtype == torch.float64 else _rounded(number, torch.float32)
    return high, number - high if math.isfinite(high) else 0


def _rounded(number: float, dtype: torch.dtype) -> float:
    if dtype == torch.float32:
        return ctypes.c_float(number).value
    return torch.tensor(number, dtype=dtype, device="cpu").item()


def eye(n: int, m: int | None = None, *, out: Tensor) -> None:
    out.zero_().diagonal().fill_(1)


def tril_indices(rows: int, columns: int, offset: int, *_: object, out: Tensor) -> None:
    offset = max(-rows, min(offset, columns))
    row = torch.arange(max(-offset, 0), rows, device=out.device)
    ends = (row + (offset + 1)).clamp_(max=columns)
    _list_spans(row, ends, ends, out)


def triu_indices(rows: int, columns: int, offset: int, *_: object, out: Tensor) -> None:
    offset = max(-rows, min(offset, columns))
    row = torch.arange(min(rows, columns - offset), device=out.device)
    _list_spans(row, ((columns - offset) - row).clamp_(max=columns), columns, out)


def _list_spans(rows: Tensor, lengths: Tensor, ends: Tensor | int, out: Tensor) -> None:
    """Write the coordinates of the `lengths` columns before `ends` in each of `rows`."""
    count = out.shape[1]
    spans = torch.stack([rows, ends - lengths.cumsum(0)])
    spans = spans.repeat_interleave(lengths, 1, output_size=count)
    spans[1] += torch.arange(count, device=out.device)
    out.copy_(spans)
