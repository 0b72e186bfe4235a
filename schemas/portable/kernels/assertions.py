"""Whether tensors are equal, and assertions that do not make the host wait."""

import functools

from torch import Tensor

from ...launching import Fault, Kernel

_NONZERO = Kernel("assertions.nonzero")


def equal(self: Tensor, other: Tensor) -> bool:
    return self.shape == other.shape and bool((self == other).all())


def nonzero(self: Tensor) -> None:
    with_message(self, "Expected Tensor with single nonzero value, but got zero")


def with_message(self: Tensor, message: str) -> None:
    _NONZERO(1, self.bool(), _fault(message or "Assertion is failed"))


def with_token(self: Tensor, message: str, token: Tensor) -> Tensor:
    with_message(self, message)
    return token.clone()


@functools.cache
def _fault(message: str) -> Fault:
    return Fault(RuntimeError, message)
