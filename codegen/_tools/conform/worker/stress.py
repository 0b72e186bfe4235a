"""Harder samples than the database's, which are small and have mild values."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ...._runtime.checking.freedoms import LAST_WRITE_WINS, needs_finite_operands
from ...._runtime.checking.reference import is_inexact
from .outcome import run
from .trial import Trial, map_tensors, tensors_in

# Each is a few elements past a power of two, so that a last tile or block is partly filled.
_SIZES = (35, 67, 131, 259, 1031)
MOST_ELEMENTS = 30_000
_SIZES_PER_SAMPLE = 3


def with_large_values(trial: Trial) -> Iterator[Trial]:
    """Scale and shift the operands. The database's lie in [-9, 9], and exp overflows from 89."""
    yield _revalued(trial, lambda tensor: tensor * 32, "values times 32")
    # A tensor of zeros is not shifted: it would become a singular matrix or all ties, where the
    # gradient is not unique.
    yield _revalued(trial, lambda tensor: tensor + 1024 * tensor.any(), "values plus 1024")


def with_special_values(operator: str, trial: Trial) -> Iterator[Trial]:
    if needs_finite_operands(operator):
        return
    # In separate calls, since one NaN would hide what a reduction does with the others.
    for variant, values in {
        "NaN": [math.nan],
        "infinities": [-math.inf, math.inf],
        "zeros": [0.0, -0.0],
    }.items():
        yield _revalued(trial, _sprinkler(values), f"with {variant}")


def with_large_sizes(operator: str, trial: Trial) -> Iterator[Trial]:
    """For one size of the operands at a time, grow every dimension that has it."""
    tensors = tensors_in((trial.args, trial.kwargs))
    sizes = {size for tensor in tensors for size in tensor.shape if 1 < size < _SIZES[0]}
    if operator in LAST_WRITE_WINS:
        sizes -= {size for each in tensors if not is_inexact(each.dtype) for size in each.shape}
    for size in sorted(sizes, reverse=True)[:_SIZES_PER_SAMPLE]:
        # A list of integers may be a shape, which has to grow too. So if the call fails with such
        # lists unchanged, try again with them grown.
        for with_shapes in (False, True):
            if new := _largest_size(trial, size, with_shapes):
                yield _grown(trial, size, new, with_shapes)
                break


def _revalued(trial: Trial, change: Callable[[Tensor], Tensor], variant: str) -> Trial:
    def changed(tensor: Tensor) -> Tensor:
        if not is_inexact(tensor.dtype) or not tensor.numel():
            return tensor
        return _like(tensor, change(tensor.detach()))

    # A private argument, such as the random numbers of fractional pooling, is not checked.
    public = {name: value for name, value in trial.kwargs.items() if not name.startswith("_")}
    args, kwargs = map_tensors(changed, trial.args), trial.kwargs | map_tensors(changed, public)
    return replace(trial, args=args, kwargs=kwargs, variant=variant, is_made_up=True)


def _sprinkler(values: Sequence[float]) -> Callable[[Tensor], Tensor]:
    generator = torch.Generator().manual_seed(0)

    def sprinkled(tensor: Tensor) -> Tensor:
        flat = tensor.flatten().clone()
        places = torch.randperm(len(flat), generator=generator)[: len(flat) // 6 + len(values)]
        flat[places] = torch.tensor(values).to(flat.dtype)[torch.arange(len(places)) % len(values)]
        return flat.view(tensor.shape)

    return sprinkled


def _like(original: Tensor, tensor: Tensor) -> Tensor:
    """Give `tensor` the `requires_grad` of `original`. If that is sorted, as offsets are, sort."""
    if original.dim() and original.size(-1) > 2 and not original.is_complex():
        is_sorted = (original[..., 1:] >= original[..., :-1]).all()
        tensor = tensor.sort().values if is_sorted else tensor
    return tensor.requires_grad_(original.requires_grad)


def _largest_size(trial: Trial, size: int, with_shapes: bool) -> int | None:
    """The largest of `_SIZES` that fits MOST_ELEMENTS, extrapolated from a run at the smallest."""
    first = _SIZES[0]
    for tensor in tensors_in((trial.args, trial.kwargs)):
        if math.prod(_shape(tensor.shape, size, first)) > MOST_ELEMENTS:
            return None
    try:
        before, after = _elements(trial), _elements(_grown(trial, size, first, with_shapes))
    except Exception:
        return None
    power = max(1, math.log(after / before) / math.log(first / size))
    fitting = (new for new in _SIZES if after * (new / first) ** power <= MOST_ELEMENTS)
    return max(fitting, default=None)


def _elements(trial: Trial) -> int:
    outcome = run(replace(trial, differentiate=None), "cpu")
    return max(1, *(each.numel() for each in tensors_in((trial.args, outcome.results))))


def _shape(shape: Sequence[int], size: int, new: int) -> list[int]:
    return [new if each == size else each for each in shape]


def _grown(trial: Trial, size: int, new: int, with_shapes: bool) -> Trial:
    generator = torch.Generator().manual_seed(0)

    def grown(tensor: Tensor) -> Tensor:
        if size not in tensor.shape:
            return tensor
        shape, pool = _shape(tensor.shape, size, new), tensor.detach().flatten()
        if not len(pool):
            return pool.new_empty(shape).requires_grad_(tensor.requires_grad)
        # Values drawn from the tensor's own, or between them, stay in the operator's domain.
        drawn = pool[torch.randint(len(pool), shape, generator=generator)]
        if is_inexact(tensor.dtype) and pool.isfinite().all():
            # The values are all distinct, since the gradient at a tie may go to either element.
            steps = (torch.randperm(drawn.numel(), generator=generator) + 0.5) / drawn.numel()
            low, high = pool[pool.real.argmin()], pool[pool.real.argmax()]
            drawn = (low + (high - low) * steps.view(shape)).to(tensor.dtype)
        return _like(tensor, drawn)

    def reshaped(value: Any) -> Any:
        is_shape = isinstance(value, list | tuple) and all(type(item) is int for item in value)
        return tuple(_shape(value, size, new)) if is_shape and with_shapes else value

    args, kwargs = map_tensors(grown, (trial.args, trial.kwargs))
    args, kwargs = tuple(map(reshaped, args)), {k: reshaped(v) for k, v in kwargs.items()}
    return replace(
        trial, args=args, kwargs=kwargs, variant=f"size {size} grown to {new}", is_made_up=True
    )
