"""Autograd nodes that work inside a dispatcher kernel.

Note [One level at a time]
torch.func calls an Autograd kernel once for each transform, with that level's tensors. An ordinary
autograd.Function would enter the transforms a second time, so a `Node` is a single-level function.
`Function.apply` switches off both forward and backward grad mode, which would hide the call from
the outer transforms and give them zero gradients. The operator therefore runs under the grad modes
of its caller, which `GradModes` restores.
"""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch

from .. import compat
from ..ops.signature import Signature


class Node:
    """An autograd function of the tensors to differentiate, and then a description of the call."""

    @classmethod
    def named_after(cls, signature: Signature) -> Any:
        """Make a subclass, so that a grad_fn reads like ScaledTanhBackward."""
        words = compat.base_name_of(signature.op).split("_")
        return type("".join(word.capitalize() for word in words), (cls,), {})

    @classmethod
    def record(cls, *inputs: Any) -> Any:
        with compat.enable_single_level():
            return cls._as_function().apply(*inputs)

    @classmethod
    @functools.cache
    def _as_function(cls) -> Any:
        # Add the private base class on first use, so that this module imports without it.
        return type(cls.__name__, (cls, compat.SingleLevelFunction), {})


class GradModes:
    """The grad modes at one moment. See Note [One level at a time]."""

    def __init__(self) -> None:
        self.backward = torch.is_grad_enabled()
        self.forward = compat.is_forward_grad_enabled()

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        present = GradModes()
        self._apply()
        try:
            yield
        finally:
            present._apply()

    def _apply(self) -> None:
        compat.set_grad_enabled(self.backward)
        compat.set_forward_grad_enabled(self.forward)
