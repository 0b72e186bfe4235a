"""Connectionist temporal classification (Graves et al., 2006), in log space.

A target of n labels has 2n + 1 *states*: the labels, with a blank before, between and after them.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from ._types import Array

_Lengths: TypeAlias = Sequence[int] | Array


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
    log_alpha = _paths(_emissions(log_probs, states, steps, lengths), states)
    return _losses(log_alpha, steps, lengths), log_alpha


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
) -> Array:
    steps, lengths = _checked_lengths(input_lengths, target_lengths, len(log_probs))
    states = _states(targets, lengths, blank, log_probs.shape[2])
    emissions = _emissions(log_probs, states, steps, lengths)
    # The gradient is the exponential of a small difference of these large numbers, which the saved
    # float32 copies would give to only four digits.
    log_alpha = _paths(emissions, states)
    losses = _losses(log_alpha, steps, lengths)

    # The paths to the end are the paths from the start of the reversed problem.
    samples = np.arange(len(states))[:, None, None]
    times = np.arange(len(log_probs))[:, None]
    reversed_times = (steps[:, None, None] - 1 - times) % len(log_probs)
    reversed_states = (2 * lengths[:, None, None] - np.arange(states.shape[1])) % states.shape[1]
    reverse = (samples, reversed_times, reversed_states)
    log_beta = _paths(emissions[reverse], states[samples, reversed_states][:, 0])[reverse]

    visits = np.full(log_probs.shape, -np.inf)
    np.logaddexp.at(visits, (times, samples, states[:, None]), log_alpha + log_beta)
    result = (np.exp(log_probs) - np.exp(visits + losses[:, None] - log_probs)) * grad[:, None]
    result[(times >= steps) | (zero_infinity & np.isposinf(losses))] = 0
    return result


def _checked_lengths(
    input_lengths: _Lengths, target_lengths: _Lengths, duration: int
) -> tuple[Array, Array]:
    """Lengths may come as tensors, whose values the contract cannot see."""
    steps, lengths = np.ravel(input_lengths), np.ravel(target_lengths)
    if min(steps.min(), lengths.min()) < 0:
        raise RuntimeError("input_lengths and target_lengths must be at least 0")
    if steps.max() > duration:
        raise RuntimeError(
            f"Expected input_lengths to have value at most {duration}, but got value {steps.max()}"
        )
    return steps.astype(np.int64), lengths.astype(np.int64)


def _states(targets: Array, lengths: Array, blank: int, classes: int) -> Array:
    """The class of each state, for padded or for concatenated targets."""
    longest = lengths.max()
    present = np.arange(longest) < lengths[:, None]
    if targets.ndim == 1 and len(targets) == lengths.sum():
        labels = targets
    elif targets.ndim == 2 and targets.shape[1] >= longest:
        labels = targets[:, :longest][present]
    else:
        raise RuntimeError(
            f"Expected targets of size [{lengths.sum()}], or [{len(lengths)}, {longest}] or "
            f"longer, but got {list(targets.shape)}"
        )
    if ((labels < 0) | (labels >= classes)).any():
        raise RuntimeError(f"Expected targets to be integers from 0 to {classes - 1}")
    states = np.full((len(lengths), 2 * longest + 1), blank)
    states[:, 1::2][present] = labels
    return states


def _emissions(log_probs: Array, states: Array, steps: Array, lengths: Array) -> Array:
    """The log-probability of each (sample, step, state); -inf beyond a sample's own lengths."""
    emissions = np.take_along_axis(log_probs.swapaxes(0, 1), states[:, None], axis=2)
    in_time = np.arange(len(log_probs))[:, None] < steps[:, None, None]
    in_target = np.arange(states.shape[1]) <= 2 * lengths[:, None, None]
    return np.where(in_time & in_target, emissions.astype(np.float64), -np.inf)


def _paths(emissions: Array, states: Array) -> Array:
    """Sum over the paths that reach each state: they stay, advance, or skip a needless blank."""
    may_skip = states[:, 2:] != states[:, :-2]
    totals = np.full_like(emissions, -np.inf)
    totals[:, 0, :2] = emissions[:, 0, :2]
    for step in range(1, emissions.shape[1]):
        previous, current = totals[:, step - 1], totals[:, step]
        current[:, 0] = previous[:, 0]
        np.logaddexp(previous[:, 1:], previous[:, :-1], out=current[:, 1:])
        np.logaddexp(current[:, 2:], previous[:, :-2], out=current[:, 2:], where=may_skip)
        current += emissions[:, step]
    return totals


def _losses(log_alpha: Array, steps: Array, lengths: Array) -> Array:
    """A complete path ends on the last label or on the blank after it."""
    samples = np.arange(len(log_alpha))
    final = log_alpha[samples, steps - 1]
    on_label = np.where(lengths > 0, final[samples, 2 * lengths - 1], -np.inf)
    losses = -np.logaddexp(final[samples, 2 * lengths], on_label)
    return np.where((steps == 0) & (lengths == 0), 0, losses)
