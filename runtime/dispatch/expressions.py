"""Kernels that the schema's `dispatch` gives as torch expressions."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch

from .. import compat
from ..autograd.variants import register_variants
from ..ops.signature import Arguments, Signature, signature_of, tensors_in

# PyTorch's type stubs leave this key out.
_AUTOCAST = torch.DispatchKeySet(torch.DispatchKey.__members__["AutocastPrivateUse1"])


def register_expression(name: str, key: str, function: Callable[..., Any]) -> None:
    """Serve one dispatch key of one overload with `function`, which takes arguments by position."""
    signature = signature_of(name)

    def kernel(arguments: Arguments) -> Any:
        return evaluate(signature, function, arguments)

    def in_given_dtypes(arguments: Arguments) -> Any:
        # As for any kernel, and for the fake one, the operators inside have no policy of their own.
        with compat.DisableAutocast():
            return kernel(arguments)

    def below_autocast(arguments: Arguments) -> Any:
        with compat.ExcludeKeys(_AUTOCAST):
            return kernel(arguments)

    if key.startswith("Autograd"):
        signature.register(key, _AutogradExpression(signature, kernel))
        if signature.op.namespace == "aten":
            register_variants(signature)
    elif key.startswith("Autocast"):
        signature.register(key, below_autocast)
    else:
        signature.register(key, kernel if key == "CompositeImplicitAutograd" else in_given_dtypes)


def evaluate(signature: Signature, function: Callable[..., Any], arguments: Arguments) -> Any:
    returned = function(*arguments.values())
    if signature.result_count:
        return returned
    # An expression cannot help having a value. It is `out` itself in `out.copy_(x)`.
    written = list(tensors_in(arguments[name] for name in signature.written))
    if isinstance(returned, torch.Tensor) and len(written) == 1 and returned is not written[0]:
        written[0].copy_(returned)
    return None


class _AutogradExpression(threading.local):
    """An expression that may call its own operator, and then reaches the kernel below autograd."""

    def __init__(self, signature: Signature, kernel: Callable[[Arguments], Any]) -> None:
        self._signature = signature
        self._kernel = kernel
        self._is_running = False

    def __call__(self, arguments: Arguments) -> Any:
        # Below autograd lies the next level of torch.func, where the expression starts afresh.
        serve = self._signature.call_below_autograd if self._is_running else self._kernel
        with self._toggled():
            return serve(arguments)

    @contextlib.contextmanager
    def _toggled(self) -> Iterator[None]:
        self._is_running = not self._is_running
        try:
            yield
        finally:
            self._is_running = not self._is_running
