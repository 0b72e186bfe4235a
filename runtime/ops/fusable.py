"""Which calls a `fused` entry takes. `scan` asks too, so this needs no bridge and no device."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import compat
from .ways import Fused

# With any of these at 0 or False, a composite that is tagged as random draws nothing.
_SWITCHES_OF_DROPOUT = ("dropout_p", "dropout", "p", "train", "training")


def is_fusable(fused: Fused, arguments: Mapping[str, Any], tensors: Sequence[Tensor]) -> bool:
    """`arguments` has every argument, in the signature's order, and `tensors` those among them."""
    return (
        # The fused operator may have no rule for forward-mode autograd or for torch.func.
        compat.forward_ad_level() < 0
        and not compat.are_transforms_active()
        and not (needs_composite_gradient(fused, tensors) and _draws(fused, arguments))
        and not _updates_statistics(arguments)
        and (fused.when is None or bool(fused.when(*arguments.values())))
    )


def needs_composite_gradient(fused: Fused, tensors: Sequence[Tensor]) -> bool:
    is_followed = torch.is_grad_enabled() and any(each.requires_grad for each in tensors)
    return is_followed and not fused.has_gradient


def _draws(fused: Fused, arguments: Mapping[str, Any]) -> bool:
    is_seeded = torch.Tag.nondeterministic_seeded in compat.lookup_op(fused.name).tags
    return is_seeded and all(arguments.get(name, True) for name in _SWITCHES_OF_DROPOUT)


def _updates_statistics(arguments: Mapping[str, Any]) -> bool:
    """Batch and instance norm write to their running statistics, which their signatures omit."""
    is_training = arguments.get("training") or arguments.get("use_input_stats")
    statistics = (arguments.get(name) for name in ("running_mean", "running_var"))
    return bool(is_training) and any(each is not None for each in statistics)
