"""Measure the calls on which the generated kernels, eager or compiled, are known to be slowest."""

import argparse
import json
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from backendgen._tools.bench.meters import Work
from generated_kernels import HEADINGS, SCHEMAS, in_own_process, load_strictly, ratio_on
from torch import Tensor
from torch.nn import functional

SECONDS_PER_ROW = 2

# A function, and the shapes of its arguments.
Call = tuple[Callable[..., Any], list[tuple[int, ...]]]


def _solve(matrix: Tensor, right: Tensor) -> Tensor:
    return torch.linalg.solve_triangular(matrix, right, upper=True, unitriangular=True)


def _resize(mode: str) -> Call:
    return partial(functional.interpolate, scale_factor=2, mode=mode), [(4, 32, 32, 32)]


def _batch_norm(x: Tensor) -> Tensor:
    return functional.batch_norm(x, None, None, training=True)


_WITH_BACKWARD = "batch norm of (256, 512, 2, 2), forward and backward"
EAGER: dict[str, Call] = {
    "a triangular solve of size 1024, with one right-hand side": (
        _solve,
        [(1024, 1024), (1024, 1)],
    ),
    "depthwise convolution, 7x7 filters on (8, 384, 14, 14)": (
        partial(functional.conv2d, padding=3, groups=384),
        [(8, 384, 14, 14), (384, 1, 7, 7)],
    ),
    "`median` of 256 rows of 4,096": (lambda x: x.median(-1), [(256, 4096)]),
}
COMPILED: dict[str, Call] = {
    "bicubic `interpolate` of (4, 32, 32, 32) to twice the size": _resize("bicubic"),
    "bilinear `interpolate` of the same": _resize("bilinear"),
    "`sum(0)` of 60,000 x 3": (lambda x: x.sum(0), [(60_000, 3)]),
    _WITH_BACKWARD: (_batch_norm, [(256, 512, 2, 2)]),
    "`softmax` of 2048 x 1024": (lambda x: x.softmax(-1), [(2048, 1024)]),
    "`dropout` of 2048 x 1024": (lambda x: functional.dropout(x), [(2048, 1024)]),
}


def prepared(title: str, call: Call, device: str) -> Work:
    function, shapes = call
    torch.manual_seed(0)
    # Small values keep the triangular solve from overflowing.
    inputs = [(torch.randn(shape) / 64).to(device) for shape in shapes]
    if title != _WITH_BACKWARD:
        return lambda: function(*inputs)
    x = inputs[0].requires_grad_()
    return lambda: torch.autograd.grad(function(x), x, x.detach())


def measure(name: str) -> dict[str, float]:
    device = load_strictly(name)
    ratio = partial(ratio_on, device, SECONDS_PER_ROW)
    results = {
        title: ratio(prepared(title, call, name), prepared(title, call, "cpu"))
        for title, call in EAGER.items()
    }
    for title, (function, shapes) in COMPILED.items():
        torch.compiler.reset()
        compiled = prepared(title, (torch.compile(function), shapes), name)
        results[title] = ratio(compiled, prepared(title, (function, shapes), name))
    return results


def report() -> None:
    results = [in_own_process(name, __file__) for name in SCHEMAS]
    for heading, calls in [("Eager, over the CPU", EAGER), ("Compiled, over eager", COMPILED)]:
        print(f"\n| {heading} | {' | '.join(HEADINGS[name] for name in SCHEMAS)} |")
        print("|---|" + "---:|" * len(SCHEMAS))
        for title in calls:
            print(f"| {title} | {' | '.join(f'{each[title]:.1f}x' for each in results)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worker", choices=SCHEMAS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        print(json.dumps(measure(options.worker)))
    else:
        report()


if __name__ == "__main__":
    main()
