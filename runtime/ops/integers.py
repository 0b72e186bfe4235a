"""What a formula's NumPy kernel needs, where NumPy's integers and casts differ from PyTorch's."""

from typing import Any

import numpy as np


def wrapped(number: Any, kind: type[Any]) -> Any:
    """Convert a number to the NumPy type `kind`. As in PyTorch, -1 as uint8 is 255."""
    if issubclass(kind, np.unsignedinteger) and -np.iinfo(kind).max <= number < 0:
        number += np.iinfo(kind).max + 1
    return kind(number)


def cast(values: Any, kind: type[Any]) -> Any:
    """Cast an array that takes no part in promotion to the NumPy type `kind`."""
    if np.iscomplexobj(values) and values.imag.any():
        raise RuntimeError(f"value cannot be converted to type {kind.__name__} without overflow")
    return values.real.astype(kind)


def divisor(values: Any, *, where: Any = True) -> Any:
    """Return `values`, or raise if any of them is zero where `where` is true."""
    if np.any((values == 0) & where):
        raise RuntimeError("ZeroDivisionError")
    return values


def trunc_divide(dividend: Any, by: Any) -> Any:
    return (dividend - np.fmod(dividend, by)) // by


def power(base: Any, exponent: Any) -> Any:
    """A negative power is truncated to zero, unless the base is 1 or -1."""
    inverse = exponent < 0
    result = np.power(base, np.where(inverse, exponent & 1, exponent))
    return np.where(inverse & (np.abs(base) != 1), 0, result)
