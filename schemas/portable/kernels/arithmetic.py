"""Arithmetic that is more than one formula."""

import math

import torch
from torch import Tensor

from ...launching import Kernel

_CUBE = Kernel("arithmetic.cube")
_GCD = Kernel("arithmetic.gcd")
_LCM = Kernel("arithmetic.lcm")
_ROUND = Kernel("arithmetic.round_scaled")
_FREXP = Kernel("arithmetic.split")

# These are several times as fast as a general power, and are how the CPU computes them.
_SIMPLE_POWERS = {0.5: torch.sqrt, -0.5: torch.rsqrt, -1: torch.reciprocal}


def power(self: Tensor, exponent: float, *, out: Tensor) -> object:
    is_floating = out.is_floating_point()
    if not is_floating and exponent > 1 and exponent > torch.iinfo(out.dtype).max:
        return NotImplemented
    if exponent == 0:
        out.fill_(1)
    elif exponent == 1:
        out.copy_(self)
    elif exponent == 2:
        torch.mul(self, self, out=out)
    elif exponent == 3 and is_floating:
        _CUBE._map([out], [self])
    elif exponent in _SIMPLE_POWERS:
        _SIMPLE_POWERS[exponent](self, out=out)
    else:
        torch.pow(self, torch.tensor(exponent, dtype=out.dtype, device="cpu"), out=out)
    return None


def gcd(self: Tensor, other: Tensor, *, out: Tensor) -> None:
    _GCD._map([out], [self, other])


def lcm(self: Tensor, other: Tensor, *, out: Tensor) -> None:
    _LCM._map([out], [self, other])


def round_to_decimals(self: Tensor, decimals: int, *, out: Tensor) -> None:
    scale = 10.0 ** abs(decimals) if abs(decimals) <= 308 else math.inf
    _ROUND._map([out], [self], [scale], [decimals < 0])


def frexp(self: Tensor, *, out: tuple[Tensor, Tensor]) -> None:
    _FREXP._map(out, [self])


def from_parts(real: Tensor, imag: Tensor, *, out: Tensor) -> None:
    out.real.copy_(real)
    out.imag.copy_(imag)


def polar(size: Tensor, angle: Tensor, *, out: Tensor) -> None:
    torch.mul(size, angle.cos(), out=out.real)
    torch.mul(size, angle.sin(), out=out.imag)
