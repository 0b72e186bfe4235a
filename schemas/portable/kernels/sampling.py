"""Random numbers. Each depends only on the call's seed and on its position in row-major order."""

import math
from typing import Any

import torch
from torch import Generator, Tensor

from ...launching import RUN, Fault, Kernel, draw_seed, real_dtype, stored_dtype
from ._geometry import ceil_div
from ._working import Results, packed

_UNIFORM = Kernel("random.uniform")
_INTEGERS = Kernel("random.integers")
_BERNOULLI = Kernel("random.bernoulli")
_BERNOULLI_OF = Kernel("random.bernoulli_of")
_NORMAL = Kernel("random.normal")
_NORMAL_OF = Kernel("random.normal_of")
_CAUCHY = Kernel("random.cauchy")
_EXPONENTIAL = Kernel("random.exponential")
_GEOMETRIC = Kernel("random.geometric")
_RRELU = Kernel("random.rrelu")
_POISSON = Kernel("distributions.poisson")
_BINOMIAL = Kernel("distributions.binomial")
_GAMMA = Kernel("distributions.gamma")

_BAD_CHANCE = Fault(RuntimeError, "bernoulli_ expects all elements of p to be in [0, 1]")
_BAD_SPREAD = Fault(RuntimeError, "normal expects all elements of std >= 0.0")
_BAD_RATE = Fault(RuntimeError, "invalid Poisson rate, expected rate to be non-negative")

_INT64 = torch.iinfo(torch.int64)


def _draw(
    kernel: Kernel, out: Tensor, generator: Generator | None, *rest: Any, **options: bool
) -> None:
    count = out.numel()
    kernel(ceil_div(count, RUN), out, count, draw_seed(generator), *rest, **options)


def _parameter(value: Tensor | float, out: Tensor) -> Tensor:
    """`value` broadcast to the shape of `out`, contiguous and in the kernel's `Real` type."""
    if isinstance(value, Tensor):
        return packed(value.expand(out.shape), real_dtype(out.dtype))
    return torch.full_like(out, value, dtype=real_dtype(out.dtype))


def uniform(
    self: Tensor, low: float, high: float, generator: Generator | None, *, out: Tensor
) -> None:
    _draw(_UNIFORM, torch.view_as_real(out) if out.is_complex() else out, generator, low, high)


def random(self: Tensor, generator: Generator | None, *, out: Tensor) -> None:
    random_between(self, 0, None, generator, out=out)


def random_below(self: Tensor, end: int, generator: Generator | None, *, out: Tensor) -> None:
    random_between(self, 0, end, generator, out=out)


def random_between(
    self: Tensor, low: int, end: int | None, generator: Generator | None, *, out: Tensor
) -> None:
    if end is not None:
        high = end - 1
    else:
        high = (
            _INT64.max if low == _INT64.min else min(_last_of_all_integers(out.dtype), _INT64.max)
        )
    if stored_dtype(out.dtype) != out.dtype:
        held = torch.iinfo(stored_dtype(out.dtype))
        if end is None:
            low, high = held.min if low == _INT64.min else low, held.max
        if not held.min <= low <= high <= held.max:
            raise RuntimeError(
                f"Random integers from {low} to {high} do not fit: {out.device.type} holds int64 "
                "as int32. Use bounds from -2**31 to 2**31, or draw them on the CPU."
            )
    if out.is_floating_point():
        # The bounds are moved inwards to values that the dtype represents, so that rounding cannot
        # take a sample out of the range.
        low, high = _held_from(low, out.dtype), -_held_from(-high, out.dtype)
        if low > high:
            raise RuntimeError(f"random_ found no {out.dtype} value between 'from' and 'to'")
    _draw(_INTEGERS, out, generator, low, high)


def _last_of_all_integers(dtype: torch.dtype) -> int:
    """The limit up to which `dtype` represents every non-negative integer exactly."""
    if dtype.is_floating_point:
        return int(2 / torch.finfo(dtype).eps)
    return 1 if dtype == torch.bool else torch.iinfo(dtype).max


def _held_from(value: int, dtype: torch.dtype) -> int:
    """The least integer >= `value` that the floating `dtype` represents exactly."""
    return value + -value % (1 << (abs(value) // _last_of_all_integers(dtype)).bit_length())


def randperm(n: int, generator: Generator | None, *, out: Tensor) -> None:
    keys = out.new_empty(n, dtype=stored_dtype(torch.int64))

    def shuffled() -> Tensor:
        _draw(_INTEGERS, keys, generator, torch.iinfo(keys.dtype).min, torch.iinfo(keys.dtype).max)
        return keys.argsort(stable=True)

    # 32-bit keys collide in a long permutation, and equal keys keep their original order. Composing
    # two shuffles hides that bias.
    out.copy_(shuffled() if keys.dtype == torch.int64 else shuffled()[shuffled()])


def bernoulli(p: Tensor, generator: Generator | None, *, out: Tensor) -> None:
    bernoulli_like(p, p, generator, out=out)


def bernoulli_like(
    self: Tensor, p: Tensor | float, generator: Generator | None, *, out: Tensor
) -> None:
    if isinstance(p, Tensor):
        chances = packed(p.expand(out.shape), real_dtype(p.dtype))
        _draw(_BERNOULLI_OF, out, generator, chances, _BAD_CHANCE)
    else:
        _draw(_BERNOULLI, out, generator, p)


def normal_like(
    self: Tensor, mean: float, std: float, generator: Generator | None, *, out: Tensor
) -> None:
    if out.is_complex():
        # The real and imaginary parts each get half of the variance, and PyTorch adds the mean to
        # both.
        out, std = torch.view_as_real(out), std * math.sqrt(0.5)
    _draw(_NORMAL, out, generator, mean, std, EXP=False)


def normal(
    mean: Tensor | float, std: Tensor | float, generator: Generator | None, *, out: Tensor
) -> None:
    _draw(_NORMAL_OF, out, generator, _parameter(mean, out), _parameter(std, out), _BAD_SPREAD)


def log_normal(
    self: Tensor, mean: float, std: float, generator: Generator | None, *, out: Tensor
) -> None:
    _draw(_NORMAL, out, generator, mean, std, EXP=True)


def cauchy(
    self: Tensor, median: float, sigma: float, generator: Generator | None, *, out: Tensor
) -> None:
    _draw(_CAUCHY, out, generator, median, sigma)


def exponential(self: Tensor, rate: float, generator: Generator | None, *, out: Tensor) -> None:
    # Callers such as gumbel_softmax take the logarithm, so a sample must not round to zero.
    precision = torch.finfo(out.dtype)
    least = precision.tiny * precision.eps if rate < math.inf else 0.0
    _draw(_EXPONENTIAL, out, generator, 1 / rate, least)


def geometric(self: Tensor, p: float, generator: Generator | None, *, out: Tensor) -> None:
    _draw(_GEOMETRIC, out, generator, -1 / math.log1p(-p))


def rrelu(
    self: Tensor,
    noise: Tensor,
    lower: float,
    upper: float,
    training: bool,
    generator: Generator | None,
    *,
    out: Tensor,
) -> None:
    if training:
        with Results() as results:
            slopes = results.written(noise, self.dtype)
            _draw(_RRELU, out, generator, self, slopes, lower, upper)
    else:
        torch.ops.aten.leaky_relu.out(self, (lower + upper) / 2, out=out)


def poisson(rate: Tensor, generator: Generator | None, *, out: Tensor) -> None:
    _POISSON(out.numel(), out, draw_seed(generator), rate, _BAD_RATE)


def binomial(count: Tensor, p: Tensor, generator: Generator | None, *, out: Tensor) -> None:
    _BINOMIAL(out.numel(), out, draw_seed(generator), _parameter(count, out), _parameter(p, out))


def gamma(alpha: Tensor, generator: Generator | None, *, out: Tensor) -> None:
    _GAMMA(out.numel(), out, draw_seed(generator), alpha, torch.finfo(out.dtype).tiny, LOG=False)


def dirichlet(alpha: Tensor, generator: Generator | None, *, out: Tensor) -> None:
    precision = torch.finfo(out.dtype)
    # For a small concentration, every gamma sample of a row may underflow. Their logarithms do not.
    _GAMMA(out.numel(), out, draw_seed(generator), alpha, precision.min, LOG=True)
    torch.clamp(out.softmax(-1), precision.tiny, 1 - precision.eps / 2, out=out)
