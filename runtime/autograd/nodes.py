"""Autograd nodes that work inside a dispatcher kernel.

Note [One level at a time]
torch.func calls an Autograd kernel once for each transform, with that level's tensors. An ordinary
autograd.Function would enter the transforms a second time, so these are single-level functions.
`apply` switches both grad modes off, which would hide the call from the outer transforms and give
them zeros: the operator therefore runs under the caller's modes.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd.function import _SingleLevelFunction

from ..ops.signature import Signature


class Node(_SingleLevelFunction):
    """Takes the tensors to differentiate, then one object that describes the call."""

    @classmethod
    def named_after(cls, signature: Signature) -> Any:
        """Make a subclass, so that a grad_fn reads like ScaledTanhBackward."""
        words = signature.op._opname.split("_")
        return type("".join(word.capitalize() for word in words), (cls,), {})

    @classmethod
    def record(cls, *inputs: Any) -> Any:
        with enable_single_level_autograd_function():
            return cls.apply(*inputs)  # type: ignore[attr-defined]


class GradModes:
    """The grad modes at one moment. See Note [One level at a time]."""

    def __init__(self) -> None:
        self.backward = torch.is_grad_enabled()
        self.forward = torch._C._is_fwd_grad_enabled()

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        present = GradModes()
        self._apply()
        try:
            yield
        finally:
            present._apply()

    def _apply(self) -> None:
        torch._C._set_grad_enabled(self.backward)
        torch._C._set_fwd_grad_enabled(self.forward)
