"""Measure the reference device and the generated kernels, as ratios within one run."""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import backendgen
import compiled
import generated_kernels
import regenerate
import slow_calls
import torch
import torch_npy
import workloads
from backendgen._tools.bench.meters import Work, seconds, time_in_turn

SECONDS_PER_ROW = 6


@dataclass(frozen=True)
class Row:
    name: str
    measure: Callable[[], float]
    is_charted: bool = True


def time_ratio(ours: Work, reference: Work) -> float:
    return time_in_turn(ours, reference, SECONDS_PER_ROW).ratio


def against_cpu(prepare: Callable[[str], Work]) -> float:
    def seeded(device: str) -> Work:
        torch.manual_seed(0)
        return prepare(device)

    return time_ratio(seeded("npy"), seeded("cpu"))


def checking_ratio(checker: Callable[[], AbstractContextManager[object]]) -> float:
    step = workloads.encoder_step("npy")

    def checked_step() -> None:
        with checker():
            step()

    return time_ratio(checked_step, step)


def python(*arguments: str, **environment: str) -> str:
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, check=True, capture_output=True, text=True, env=os.environ | environment
    ).stdout


def memory_ratio(workload: str) -> float:
    script = str(Path(__file__).with_name("peak_memory.py"))
    return int(python(script, workload, "npy")) / int(python(script, workload, "cpu"))


def import_ratio() -> float:
    return time_ratio(
        partial(python, "-c", "import torch_npy"), partial(python, "-c", "import torch")
    )


def regeneration_ratio(with_cache: bool) -> float:
    reference, again, first = regenerate.measure()
    return (again if with_cache else first) / reference


def cold_start_seconds() -> float:
    first_tensor = "import torch, torch_npy; torch.ones(1, device='npy')"
    with tempfile.TemporaryDirectory() as cache:
        return seconds(partial(python, "-c", first_tensor, BACKENDGEN_CACHE=cache))


def rows() -> Iterator[Row]:
    for name, prepare in [
        ("a + b on 8 floats", workloads.small_add),
        ("a view", workloads.view),
        ("512x512 matmul", workloads.matmul),
        ("MLP, Adam step", workloads.mlp_step),
        ("encoder layer, training step", workloads.encoder_step),
        ("distilgpt2, 32 tokens", workloads.generation),
        ("ResNet-50 forward", workloads.resnet),
        ("100 pointwise operators, compiled", workloads.pointwise_chain),
    ]:
        yield Row(name, partial(against_cpu, prepare))
    for name, workload in [
        ("MLP", "mlp_step"),
        ("encoder layer", "encoder_step"),
        ("distilgpt2", "generation"),
        ("ResNet-50", "resnet"),
    ]:
        yield Row(f"peak memory, {name}", partial(memory_ratio, workload))
    for checker in (torch.npy.sanitize, torch.npy.verify):
        # The ratio of verify would dwarf the other bars.
        name = f"encoder layer under {checker.__name__}"
        yield Row(name, partial(checking_ratio, checker), is_charted=False)
    yield Row("import", import_ratio)
    yield Row("regeneration", partial(regeneration_ratio, True))
    yield Row("generation, empty cache", partial(regeneration_ratio, False))


def draw(results: list[tuple[Row, float]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 0.32 * len(results) + 1), layout="constrained")
    axes = figure.subplots()
    names = [row.name for row, _ in results]
    bars = axes.barh(names, [ratio for _, ratio in results], color="#1b78b4", height=0.6)
    axes.bar_label(bars, fmt="%.2fx", label_type="center", color="white")
    axes.axvline(1, color="grey", linewidth=0.6, zorder=0)
    axes.invert_yaxis()
    axes.set_xlabel("ratio to the reference (lower is better)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="measure only the rows whose names contain these")
    parser.add_argument("--chart", type=Path, help="draw the results in this file")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.npy.fallback("error")
    # pip did this for PyTorch. A checkout has no bytecode where Python is told to write none.
    for package in (backendgen, torch_npy):
        compileall.compile_dir(package.__path__[0], quiet=2)

    results = []
    print("| work | ratio |\n|---|---|")
    for row in rows():
        if not options.only or any(part in row.name for part in options.only):
            results.append((row, row.measure()))
            print(f"| {row.name} | {results[-1][1]:.2f}x |", flush=True)
    if not options.only:
        print(f"\nFrom a cold cache to the first tensor: {cold_start_seconds():.0f} s\n")
        generated_kernels.report()
        print()
        compiled.report()
        slow_calls.report()
    if options.chart:
        draw([each for each in results if each[0].is_charted], options.chart)


if __name__ == "__main__":
    main()
