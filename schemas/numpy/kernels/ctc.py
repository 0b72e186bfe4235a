"""Connectionist temporal classification (Graves et al., 2006), in log space.

A target of n labels has 2n + 1 *states*: the labels, with a blank before, between and after them.
Past the end of its own input, a sample can only wait in its last state. So all samples take the
same number of steps. Arrays are indexed by step, sample and state.
"""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ._blocks import block_slices
from ._indices import first_outside
from ._types import Array

_Lengths: TypeAlias = Sequence[int] | Array

_LOWEST = np.finfo(np.float64).min
# Up to this many states, np.logaddexp's scalar loop is faster than the several calls of `_log_sum`.
_FEW_STATES = 128


def ctc_loss(
    log_probs: Array,
    targets: Array,
    input_lengths: _Lengths,
    target_lengths: _Lengths,
    blank: int,
    zero_infinity: bool,
) -> tuple[Array, Array]:
    """Return each sample's loss, and the log-probability of each state at each step."""
    steps, lengths = _checked_lengths(input_lengths, target_lengths, len(log_probs))
    states = _states(targets, lengths, blank, log_probs.shape[2])
    log_alpha = _emissions(log_probs, states, steps, lengths)
    return _forward(log_alpha, states, lengths, out=log_alpha), log_alpha.swapaxes(0, 1)


def ctc_loss_backward(
    grad: Array,
    log_probs: Array,
    targets: Array,
    input_lengths: _Lengths,
    target_lengths: _Lengths,
    losses: Array,
    log_alpha: Array,
    blank: int,
    zero_infinity: bool,
    *,
    out: Array,
) -> None:
    steps, lengths = _checked_lengths(input_lengths, target_lengths, len(log_probs))
    states = _states(targets, lengths, blank, log_probs.shape[2])
    # Parts are four times the usual block size, since each runs its own Python loop over the steps.
    for part in block_slices(len(states), len(log_probs) * states.shape[1] // 4):
        problem = (log_probs[:, part], states[part], steps[part], lengths[part])
        _gradient(grad[part], *problem, zero_infinity, out[:, part])


def _gradient(
    grad: Array,
    log_probs: Array,
    states: Array,
    steps: Array,
    lengths: Array,
    zero_infinity: bool,
    out: Array,
) -> None:
    emissions = _emissions(log_probs, states, steps, lengths)
    # The forward pass is repeated in float64. The gradient is the exponential of a small difference
    # of large log-probabilities, for which the saved float32 ones would give only four digits.
    log_paths = np.empty(emissions.shape)
    losses = _forward(emissions, states, lengths, out=log_paths)

    # The paths to the end are the paths from the start of the reversed problem.
    last_states = states.shape[1] - 1 - 2 * lengths
    onward = _walk(emissions[::-1, :, ::-1], states[:, ::-1], last_states)
    for through, (arrivals, _) in zip(log_paths[::-1, :, ::-1], onward, strict=True):
        through += arrivals

    _, batch, classes = log_probs.shape
    cells = states + classes * np.arange(batch)[:, None]
    for block in block_slices(len(log_probs), batch * (classes + 8 * states.shape[1])):
        times = np.arange(block.start, block.stop)[:, None]
        result = np.exp(log_probs[block], order="C")
        # A class of probability 0 gets NaN, as on the CPU, which divides by the probability.
        result[log_probs[block] == -np.inf] = np.nan
        result[:, ~np.isfinite(losses)] = np.nan
        visits = np.exp(log_paths[block] + losses[:, None]).astype(result.dtype)
        places = cells + (times[..., None] - block.start) * batch * classes
        np.subtract.at(result.reshape(-1), places.reshape(-1), visits.reshape(-1))
        np.multiply(result, grad[:, None], out=out[block])
        out[block][(times >= steps) | (zero_infinity & np.isposinf(losses))] = 0


def _checked_lengths(
    input_lengths: _Lengths, target_lengths: _Lengths, duration: int
) -> tuple[Array, Array]:
    """Check the lengths here, because they may be tensors, whose values the contract cannot see."""
    steps, lengths = np.ravel(input_lengths), np.ravel(target_lengths)
    for name, values in (("input_lengths", steps), ("target_lengths", lengths)):
        if values.min() < 0:
            raise RuntimeError(f"Expected {name} of at least 0, but got value {values.min()}")
    if steps.max() > duration:
        raise RuntimeError(
            f"Expected input_lengths to have value at most {duration}, but got value {steps.max()}"
        )
    return steps.astype(np.int64), lengths.astype(np.int64)


def _states(targets: Array, lengths: Array, blank: int, classes: int) -> Array:
    """The class of each state, for padded or for concatenated targets."""
    longest = lengths.max()
    if not (len(targets) == lengths.sum() if targets.ndim == 1 else targets.shape[1] >= longest):
        raise RuntimeError(
            f"Expected targets of size [{lengths.sum()}], or [{len(lengths)}, {longest}] or "
            f"longer, but got {list(targets.shape)}"
        )
    present = np.arange(longest) < lengths[:, None]
    labels = targets if targets.ndim == 1 else targets[:, :longest][present]
    if (label := first_outside(labels, 0, classes)) is not None:
        raise RuntimeError(f"Expected targets from 0 to {classes - 1}, but got {label}")
    states = np.full((len(lengths), 2 * longest + 1), blank)
    states[:, 1::2][present] = labels
    return states


def _emissions(log_probs: Array, states: Array, steps: Array, lengths: Array) -> Array:
    """The log-probability of each state's class at each step, with -inf for invalid states."""
    emissions = np.empty((len(log_probs), *states.shape), log_probs.dtype)
    samples = np.arange(len(states))[:, None]
    past_last = np.arange(states.shape[1]) - 2 * lengths[:, None]
    waiting = np.where(past_last == 0, 0, -np.inf)
    for block in block_slices(len(log_probs), states.size):
        emissions[block] = log_probs[block, samples, states]
    np.copyto(emissions, -np.inf, where=past_last > 0)
    np.copyto(emissions, waiting, where=(np.arange(len(log_probs))[:, None] >= steps)[..., None])
    return emissions


def _forward(emissions: Array, states: Array, lengths: Array, out: Array) -> Array:
    """Write the log-probability of the paths up to each state, and return the losses."""
    for row, (_, totals) in zip(out, _walk(emissions, states, 0), strict=True):
        row[...] = totals
    # A complete path ends on the last label or on the blank after it.
    samples = np.arange(len(states))
    on_label = np.where(lengths > 0, totals[samples, 2 * lengths - 1], -np.inf)
    return 0 - np.logaddexp(totals[samples, 2 * lengths], on_label)


def _walk(emissions: Array, states: Array, start: Array | int) -> Iterator[tuple[Array, Array]]:
    """For each step, yield the log-probabilities of each state, before and after its emission.

    A path stays in its state, advances by one, or skips the blank between two different labels.
    """
    batch, count = states.shape
    padded = np.full((batch, 2 + count), -np.inf)
    totals, origins = padded[:, 2:], sliding_window_view(padded, count, 1).swapaxes(0, 1)
    totals[np.arange(batch), start] = 0
    penalties, terms = np.zeros((2, 3, batch, count))
    penalties[0, :, 2:][states[:, 2:] == states[:, :-2]] = -np.inf
    log_sum = np.logaddexp.reduce if states.size <= _FEW_STATES else _log_sum
    for emission in emissions:
        arrivals = log_sum(np.add(origins, penalties, terms))
        np.add(arrivals, emission, totals)
        yield arrivals, totals


def _log_sum(terms: Array) -> Array:
    """`np.logaddexp.reduce`, in vectorised calls. This overwrites `terms`."""
    peak = np.maximum.reduce(terms, initial=_LOWEST)
    terms -= peak
    result = np.log(np.add.reduce(np.exp(terms, terms)))
    result += peak
    return result
