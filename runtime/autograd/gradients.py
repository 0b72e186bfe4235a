"""An operator's derivatives as the schema states them, and whether autograd tracks a call."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .. import compat
from ..ops.signature import tensors_in

FallbackMode = Literal["warn", "error"]


class TensorInfo:
    """Stands in for a tensor whose values a formula never reads, so that they need not be saved."""

    def __init__(self, tensor: Tensor) -> None:
        self.shape = tensor.shape
        self.ndim = tensor.ndim
        self.dtype = tensor.dtype
        self.device = tensor.device

    def dim(self) -> int:
        return self.ndim

    def numel(self) -> int:
        count = 1
        for (
            length
        ) in self.shape:  # Size.numel() would fix symbolic lengths to their present values.
            count *= length
        return count

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]


class Formula:
    """A derivative formula. Its function's parameters name all that must be saved for it."""

    def __init__(self, function: Callable[..., Any], *targets: str) -> None:
        parameters = inspect.signature(function).parameters.values()
        self.function = function
        self.targets = targets
        """The arguments whose gradients it returns, or the result whose tangent it returns."""
        self.uses = tuple(parameter.name for parameter in parameters)
        self.reads = frozenset(
            parameter.name
            for parameter in parameters
            if parameter.annotation not in (TensorInfo, TensorInfo | None)
        )
        """The parameters that need a tensor's values, and not just a TensorInfo."""

    def __call__(self, scope: Mapping[str, Any]) -> dict[str, Any]:
        value = self.function(*(scope[name] for name in self.uses))
        if len(self.targets) == 1:
            return {self.targets[0]: value}
        if not isinstance(value, tuple | list) or len(value) != len(self.targets):
            raise RuntimeError(
                f"{self.function.__name__} must give a tuple with one gradient for each of "
                f"{', '.join(self.targets)}. Correct this formula in the schema's `derivatives`."
            )
        return dict(zip(self.targets, value, strict=True))


@dataclass(frozen=True)
class Derivatives:
    """One entry's `derivatives`."""

    name: str
    """The qualified overload, such as ``aten::sign``."""
    backward: tuple[Formula, ...] = ()
    forward: tuple[Formula, ...] = ()
    non_differentiable: tuple[str, ...] = ()
    results: tuple[str, ...] = ("result",)
    """The names by which formulas refer to the results."""
    non_differentiable_results: tuple[str, ...] = ()
    synonyms: Mapping[str, str] = field(default_factory=dict)
    """Other names that formulas use, such as ``result1`` for ``rstd``, ``from_`` for ``from``."""
    missing: FallbackMode = "error"
    """What happens when backward needs a gradient that has no formula."""
    computed_with: tuple[str, ...] | None = None
    """Set if the derivatives were derived from the entry's `formula`: the tensors it computes with.

    These tensors and the incoming gradients are cast to the dtype that the kernel computes in.
    """


def has_tangent(values: Iterable[Any]) -> bool:
    """Whether forward-mode autograd tracks any of the tensors."""
    if compat.forward_ad_level() < 0 or _below_autograd():
        return False
    return any(forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors_in(values))


def is_tracked(values: Iterable[Any]) -> bool:
    """Whether autograd, in either mode, tracks any of the tensors."""
    tensors = list(tensors_in(values))
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        return True
    return has_tangent(tensors)


def can_differentiate(tensor: Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


def _below_autograd() -> bool:
    return compat.is_key_excluded(torch.DispatchKey.AutogradFunctionality)
