"""Time chains of 100 pointwise operators on 8 floats: compiled for the device, and eager."""

import time
from collections.abc import Callable

import torch
import torch_npy  # noqa: F401
from torch import Tensor

ROUNDS = 2000


def mixed(x: Tensor, y: Tensor) -> Tensor:
    for _ in range(25):
        x = (x * y + 0.1).tanh() - y
    return x


def binary(x: Tensor, y: Tensor) -> Tensor:
    for _ in range(50):
        x = x * y + y
    return x


def unary(x: Tensor, y: Tensor) -> Tensor:
    for _ in range(25):
        x = x.sin().neg().relu().cos()
    return x


def measure(chain: Callable[[Tensor, Tensor], Tensor]) -> list[float]:
    """The best of the interleaved rounds, in seconds: CPU eager, device eager, device compiled."""
    on_cpu = torch.rand(8), torch.rand(8)
    on_device = tuple(each.to("npy") for each in on_cpu)
    runs = [(chain, on_cpu), (chain, on_device), (torch.compile(chain, backend="npy"), on_device)]
    best = [float("inf")] * len(runs)
    for _ in range(ROUNDS):
        for index, (function, inputs) in enumerate(runs):
            start = time.perf_counter()
            function(*inputs)
            best[index] = min(best[index], time.perf_counter() - start)
    return best


if __name__ == "__main__":
    torch.set_num_threads(1)
    for chain in (mixed, binary, unary):
        cpu, eager, compiled = measure(chain)
        print(
            f"{chain.__name__}: CPU {cpu * 1e6:.0f} us, "
            f"device eager {eager / cpu:.2f}x, device compiled {compiled / cpu:.2f}x"
        )
