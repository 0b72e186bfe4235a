"""Connectionist temporal classification (Graves et al., 2006), in log space."""

from collections.abc import Sequence
from typing import TypeAlias

import torch
from torch import Tensor

from ...launching import Fault, Kernel
from ._working import packed

_Lengths: TypeAlias = Sequence[int] | Tensor

_LIST_STATES = Kernel("ctc.list_states")
_WALK = Kernel("ctc.walk")
_GRADIENT = Kernel("ctc.gradient")

_BAD_SAMPLE = Fault(
    RuntimeError,
    "Expected input_lengths from 0 to {1}, target_lengths of at least 0 and targets that are "
    "classes, but sample {0} has others",
)


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: _Lengths,
    target_lengths: _Lengths,
    blank: int,
    zero_infinity: bool,
) -> tuple[Tensor, Tensor]:
    """Return each sample's loss, and the log-probability of each state at each step."""
    states = _states(log_probs, targets, input_lengths, target_lengths, blank)
    return _walk(log_probs, states, directions=1)


def ctc_loss_backward(
    grad: Tensor,
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: _Lengths,
    target_lengths: _Lengths,
    losses: Tensor,
    log_alpha: Tensor,
    blank: int,
    zero_infinity: bool,
    *,
    out: Tensor,
) -> None:
    duration, batch, classes = log_probs.shape
    states = _states(log_probs, targets, input_lengths, target_lengths, blank)
    # Both directions are computed in one launch, so the contents of `log_alpha` do not matter.
    losses, paths = _walk(log_probs, states, directions=2)
    read = (packed(grad, out.dtype), paths, losses, log_probs, *states)
    _GRADIENT(duration * batch, out, *read, batch, duration, paths.shape[2], classes, zero_infinity)


def _states(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: _Lengths,
    target_lengths: _Lengths,
    blank: int,
) -> tuple[Tensor, Tensor]:
    """The class of each state, and each sample's numbers of steps and of states."""
    duration, batch, classes = log_probs.shape
    steps, lengths = (
        torch.as_tensor(each, dtype=torch.int64, device=log_probs.device).reshape(-1)
        for each in (input_lengths, target_lengths)
    )
    longest, total = max(int(lengths.max()), 0), int(lengths.sum())
    if not (len(targets) == total if targets.dim() == 1 else targets.shape[1] >= longest):
        raise RuntimeError(
            f"Expected targets of size [{total}], or [{batch}, {longest}] or longer, but got "
            f"{list(targets.shape)}"
        )
    room = lengths if targets.dim() == 1 else torch.full_like(lengths, targets.shape[1])
    states, extents = lengths.new_empty((batch, 2 * longest + 1)), lengths.new_empty((batch, 2))
    read = (packed(targets, torch.int64), room.cumsum(0) - room, steps, lengths, targets.numel())
    _LIST_STATES(
        batch, states, extents, *read, duration, states.shape[1], classes, blank, _BAD_SAMPLE
    )
    return states, extents


def _walk(
    log_probs: Tensor, states: tuple[Tensor, Tensor], directions: int
) -> tuple[Tensor, Tensor]:
    (duration, batch, classes), width = log_probs.shape, states[0].shape[1]
    losses = log_probs.new_empty(batch)
    paths = log_probs.new_empty((directions * batch, duration, width))
    _WALK(len(paths), paths, losses, log_probs, *states, batch, duration, width, classes)
    return losses, paths
