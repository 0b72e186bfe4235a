"""What happens when autograd meets an operator that has no formula."""

import functools
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from .. import compat
from ..bridge import native
from ..ops.signature import Arguments, Signature, library, map_tensors, signature_of, tensors_in
from .gradients import FallbackMode, can_differentiate, has_tangent, is_tracked
from .nodes import GradModes, Node

_ADVICE = "Give it one, or `non_differentiable`, under `derivatives` in the schema."


def register_missing(name: str, mode: FallbackMode) -> None:
    """Make backward through one operator warn or fail."""
    signature = signature_of(name)
    signature.register_autograd("Autograd", _Kernel(signature, mode))


def register_backend_fallback(mode: FallbackMode) -> None:
    """Replace PyTorch's autograd fallback on this device, for other libraries' operators too."""

    @functools.cache
    def kernel_for(op: compat.OpOverload) -> _Kernel:
        return _Kernel(Signature(op), mode)

    def fallback(name: str, *args: Any) -> Any:
        kernel = kernel_for(compat.lookup_op(name))
        return kernel(kernel.signature.bind(args, {}))

    native.set_autograd_fallback(fallback)


def refuse_tangents(name: str) -> None:
    """Raise in forward mode, where PyTorch's autograd fallback would silently drop tangents."""
    op = signature_of(name).op

    def kernel(keys: torch.DispatchKeySet, *args: Any, **kwargs: Any) -> Any:
        if has_tangent((*args, *kwargs.values())):
            raise no_forward_formula(name)
        return op.redispatch(keys & compat.KEYS_AFTER_INPLACE_OR_VIEW, *args, **kwargs)

    # ADInplaceOrView comes just after autograd. Registering here leaves the Autograd key to
    # PyTorch's fallback, which warns in backward.
    library(op.namespace).impl(op, kernel, "ADInplaceOrView", with_keyset=True)


def report_missing(subject: str, mode: FallbackMode) -> None:
    message = f"{subject} has no derivative formula"
    if mode == "error":
        raise NotImplementedError(f"{message}. {_ADVICE}")
    warnings.warn(f"{message}, so no gradient flows through it. {_ADVICE}", stacklevel=2)


def no_forward_formula(subject: str) -> NotImplementedError:
    return NotImplementedError(
        f"{subject} has no derivative formula, which forward-mode autograd needs. {_ADVICE}"
    )


@dataclass
class _Call:
    report: Callable[[], None]
    run: Callable[[], list[Tensor]]
    """Returns the tensors whose grad_fn the node becomes."""
    in_place: bool = False
    modes: GradModes = field(default_factory=GradModes)


class _Missing(Node):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> tuple[Tensor, ...]:
        call: _Call = inputs[-1]
        ctx.set_materialize_grads(False)
        ctx.report = call.report
        with call.modes.restored():
            outputs = call.run()
        if call.in_place:
            ctx.mark_dirty(*outputs)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> tuple[None, ...]:
        ctx.report()
        return (None,) * len(ctx.needs_input_grad)


class _Kernel:
    def __init__(self, signature: Signature, mode: FallbackMode) -> None:
        self.signature = signature
        self._node = _Missing.named_after(signature)
        self._report = functools.partial(report_missing, signature.name, mode)

    def __call__(self, arguments: Arguments) -> Any:
        signature = self.signature
        if not is_tracked(arguments.values()):
            return signature.call_below_autograd(arguments)
        if has_tangent(arguments.values()):
            raise no_forward_formula(signature.name)
        inputs = list(tensors_in(arguments.values()))
        written = list(tensors_in(arguments[name] for name in signature.written))
        _refuse_written_leaves(signature.name, written)
        results: list[Any] = []
        is_new = [name not in signature.written for name in signature.aliased]

        def run() -> list[Tensor]:
            results.extend(signature.unpack(signature.call_below_autograd(arguments)))
            return list(tensors_in(item for item, new in zip(results, is_new, strict=True) if new))

        outputs = iter(self._node.record(*inputs, _Call(self._report, run)))
        # PyTorch rewrites the history of a view only for a node with a single output.
        for tensor in filter(can_differentiate, written):
            others = (other for other in inputs if other is not tensor)
            rewrite = _Call(self._report, functools.partial(list, [tensor]), in_place=True)
            self._node.record(tensor, *others, rewrite)
        return signature.pack(
            [
                map_tensors(lambda _: next(outputs), result) if new else result
                for result, new in zip(results, is_new, strict=True)
            ]
        )


def _refuse_written_leaves(name: str, written: list[Tensor]) -> None:
    """Fail before the operator runs, while the values are still intact."""
    for tensor in written:
        viewed = compat.base_of(tensor)
        base = tensor if viewed is None else viewed
        if base.requires_grad and base.is_leaf:
            raise RuntimeError(
                f"{name}: a leaf Variable that requires grad, or a view of one, is being used in "
                "an in-place operation. Call the operator under torch.no_grad(), or on a clone."
            )
