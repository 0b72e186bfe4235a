"""Measure the generated kernels in C and in OpenCL, and tinygrad, against PyTorch's CPU device."""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
import workloads
from backendgen._tools.bench.meters import Work, time_in_turn

ROOT = Path(__file__).parent.parent
SCHEMAS = {"cdev": ROOT / "tests/portable/cdev.yaml", "ocl": ROOT / "schemas/ocl.yaml"}
HEADINGS = {"cdev": "C", "ocl": "OpenCL", "tinygrad": "tinygrad"}
# By the name of the workload.
ROWS = {
    "matmul": "512x512 matmul",
    "mlp_step": "MLP, Adam step",
    "encoder_step": "encoder layer, training step",
}
SECONDS_PER_ROW = 4
SECONDS_PER_OPERATOR = 0.25
SETTINGS = {"OMP_NUM_THREADS": "1", "POCL_MAX_PTHREAD_COUNT": "1", "DEV": "CL"}

# From the name of a workload and its arguments, the ways to run it. The fastest counts.
Contender = Callable[[str, Sequence[str]], list[Work]]


def waiting(work: Work, wait: Work) -> Work:
    return lambda: (work(), wait())


def load_strictly(name: str) -> Any:
    """The backend's device module, set to raise for any work that would run on the host."""
    importlib.import_module(f"torch_{name}")
    torch.set_num_threads(1)
    device = getattr(torch, name)
    device.fallback("error")
    device.staging("error")
    return device


def ratio_on(device: Any, duration: float, ours: Work, reference: Work) -> float:
    pair = waiting(ours, device.synchronize), waiting(reference, device.synchronize)
    return time_in_turn(*pair, duration).ratio


def generated_backend(name: str) -> Contender:
    device = load_strictly(name)
    return lambda workload, arguments: [
        waiting(getattr(workloads, workload)(*arguments, name), device.synchronize)
    ]


def tinygrad() -> Contender:
    import tinygrad_workloads
    from tinygrad import Device, TinyJit

    def ways(workload: str, arguments: Sequence[str]) -> list[Work]:
        prepare = partial(getattr(tinygrad_workloads, workload), *arguments)
        return [waiting(work, Device["CL"].synchronize) for work in (prepare(), TinyJit(prepare()))]

    return ways


def ratio(contender: Contender, duration: float, workload: str, *arguments: str) -> float:
    torch.manual_seed(0)
    reference = getattr(workloads, workload)(*arguments, "cpu")
    torch.manual_seed(0)
    ways = contender(workload, arguments)
    return min(time_in_turn(work, reference, duration).ratio for work in ways)


def measure(name: str) -> dict[str, float]:
    torch.set_num_threads(1)
    contender = generated_backend(name) if name in SCHEMAS else tinygrad()
    return {row: ratio(contender, SECONDS_PER_ROW, row) for row in ROWS} | {
        operator: ratio(contender, SECONDS_PER_OPERATOR, "pointwise", operator)
        for operator in workloads.POINTWISE
    }


def in_own_process(name: str, script: str, *arguments: str, **environment: str) -> dict[str, float]:
    """PyTorch has room for one backend in a process."""
    folder = ROOT / "build/bench" / name
    if name in SCHEMAS:
        generator = Path(sys.executable).with_name("backendgen")
        command = [generator, "generate", SCHEMAS[name], "-o", folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    output = subprocess.run(
        [sys.executable, script, "--worker", name, *arguments],
        check=True,
        stdout=subprocess.PIPE,
        env=os.environ | SETTINGS | environment | {"PYTHONPATH": str(folder)},
    ).stdout
    return dict(json.loads(output))


def report(names: Sequence[str] = tuple(HEADINGS), each_operator: bool = False) -> None:
    results = [in_own_process(name, __file__) for name in names]
    pointwise = [{name: each[name] for name in workloads.POINTWISE} for each in results]

    def show(title: str, ratios: Sequence[float]) -> None:
        cells = [title, *(f"{each:.2f}x" for each in ratios)]
        print(f"| {' | '.join(cells)} |")

    print(f"| Work | {' | '.join(HEADINGS[name] for name in names)} |")
    print("|---|" + "---:|" * len(names))
    for row, title in ROWS.items():
        show(title, [each[row] for each in results])
    means = [statistics.geometric_mean(each.values()) for each in pointwise]
    show(f"{len(workloads.POINTWISE)} pointwise operators, geometric mean", means)
    worst = (max(each.items(), key=lambda item: item[1]) for each in pointwise)
    print(f"| the worst of them | {' | '.join(f'{r:.2f}x, {name}' for name, r in worst)} |")
    for operator in workloads.POINTWISE if each_operator else ():
        show(operator, [each[operator] for each in results])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=HEADINGS, help="a column to measure")
    parser.add_argument("--each-operator", action="store_true", help="list the pointwise ones")
    parser.add_argument("--worker", choices=HEADINGS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        print(json.dumps(measure(options.worker)))
    else:
        report(options.only or tuple(HEADINGS), options.each_operator)


if __name__ == "__main__":
    main()
