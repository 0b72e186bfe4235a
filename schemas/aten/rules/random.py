"""The parameters of distributions, where they are numbers and not tensors."""

import torch
from torch import Tensor

from ._common import empty, is_inexact, require
from ._dimensions import broadcast_shape


def check_uniform(x: Tensor, low: float, high: float, generator: None) -> None:
    require(is_inexact(x.dtype), f"uniform_ is not implemented for {x.dtype}", NotImplementedError)
    _check_bounds(x.dtype, {"from": low, "to": high})
    require(
        low <= high,
        f"uniform_ expects to return a [from, to) range, but found from={low:g} > to={high:g}",
    )
    require(
        high - low <= torch.finfo(x.dtype).max,
        f"uniform_ expects to-from to fit {x.dtype}, but found {high - low:g}",
    )


def check_random_below(x: Tensor, high: int, generator: None) -> None:
    check_random_between(x, 0, high, generator)


def check_random_between(x: Tensor, low: int, high: int | None, generator: None) -> None:
    if high is None and low == -(2**63):
        holds_all = _limits(x.dtype)[0] <= low
        require(holds_all, f"random_ cannot draw from all of int64 for {x.dtype}")
        return
    if high is None:
        high = _largest_exact_integer(x.dtype) + 1
    require(
        low < high,
        f"random_ expects 'from' to be less than 'to', but got from={low} >= to={high}",
    )
    _check_bounds(x.dtype, {"from": low, "to - 1": high - 1})


def check_randperm(n: int, generator: None, *, out: Tensor) -> None:
    require(n >= 0, f"n must be non-negative, got {n}")
    if out.dtype == torch.bfloat16:
        # PyTorch does not limit n for bfloat16, although the values then repeat.
        return
    most = _largest_exact_integer(out.dtype) + 1
    require(n <= most, f"n cannot be greater than {most} for {out.dtype}")


def _check_bounds(dtype: torch.dtype, bounds: dict[str, float]) -> None:
    least, greatest = _limits(dtype)
    for name, bound in bounds.items():
        require(least <= bound <= greatest, f"{name} is out of bounds for {dtype}")


def _limits(dtype: torch.dtype) -> tuple[float, float]:
    if dtype == torch.bool:
        return 0, 1
    info = torch.finfo(dtype) if is_inexact(dtype) else torch.iinfo(dtype)
    return info.min, info.max


def _largest_exact_integer(dtype: torch.dtype) -> int:
    return int(2 / torch.finfo(dtype).eps if is_inexact(dtype) else _limits(dtype)[1])


def check_multinomial(weights: Tensor, count: int, replacement: bool, generator: None) -> None:
    require(weights.dim() in (1, 2), "prob_dist must be 1 or 2 dim")
    require(count > 0, "cannot sample n_sample <= 0 samples")
    require(
        replacement or count <= weights.shape[-1],
        "cannot sample n_sample > prob_dist.size(-1) samples without replacement",
    )
    require(weights.shape[-1] <= 2**24, "number of categories cannot exceed 2^24")


def check_bernoulli(x: Tensor, p: Tensor | float, generator: None) -> None:
    if not isinstance(p, Tensor):
        require(0 <= p <= 1, f"bernoulli_ expects p to be in [0, 1], but got p={p:g}")
    elif not p.is_floating_point():
        raise NotImplementedError(f"bernoulli_ expects floating probabilities, not {p.dtype}")


def check_dropout(x: Tensor, p: float, train: bool | None) -> None:
    require(
        train is False or 0 <= p <= 1,
        f"dropout probability has to be between 0 and 1, but got {p:g}",
    )


def dropout_backward(grad: Tensor, keep: Tensor, scale: float) -> Tensor:
    dtype = torch.result_type(grad, keep)
    shape = broadcast_shape(grad.shape, keep.shape)
    return empty(shape, dtype if is_inexact(dtype) else torch.get_default_dtype())


def check_normal(mean: Tensor | float, std: Tensor | float, generator: None) -> None:
    if isinstance(std, Tensor):
        require(not std.is_complex(), "normal expects standard deviation to be non-complex")
    else:
        require(std >= 0, f"normal expects std >= 0.0, but found std {std:g}")


def check_normal_like(x: Tensor, mean: float, std: float, generator: None) -> None:
    check_normal(mean, std, generator)


def check_log_normal(x: Tensor, mean: float, std: float, generator: None) -> None:
    _check_positive("log_normal_", "std", std)


def check_cauchy(x: Tensor, median: float, sigma: float, generator: None) -> None:
    _check_positive("cauchy_", "sigma", sigma)


def check_exponential(x: Tensor, rate: float, generator: None) -> None:
    _check_positive("exponential_", "lambda", rate)


def _check_positive(operator: str, name: str, value: float) -> None:
    require(value > 0, f"{operator} expects {name} > 0.0, but found {name}={value:g}")


def check_geometric(x: Tensor, p: float, generator: None) -> None:
    require(0 < p < 1, f"geometric_ expects p to be in (0, 1), but got p={p:g}")
