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
        # Autocast must not act inside a kernel, or the dtypes would differ from the fake kernel's.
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
    # The operator returns nothing, but an expression always has a value. Unless that value is the
    # written tensor itself, as in `out.copy_(x)`, it is stored there.
    written = list(tensors_in(arguments[name] for name in signature.written))
    if isinstance(returned, torch.Tensor) and len(written) == 1 and returned is not written[0]:
        written[0].copy_(returned)
    return None


class _AutogradExpression(threading.local):
    """An Autograd expression. If it calls its own operator, that call goes below autograd."""

    def __init__(self, signature: Signature, kernel: Callable[[Arguments], Any]) -> None:
        self._signature = signature
        self._kernel = kernel
        self._is_running = False

    def __call__(self, arguments: Arguments) -> Any:
        # The flag is off again during the inner call, which may reach the next level of torch.func.
        # There the expression must run again.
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
