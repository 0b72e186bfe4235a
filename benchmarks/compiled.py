"""Measure plain torch.compile on the generated kernels, against eager mode there and on the CPU."""

import argparse
import json
import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
import workloads
from backendgen._runtime.toolchain.cache import cache_folder
from backendgen._tools.bench.meters import seconds
from generated_kernels import HEADINGS, SCHEMAS, in_own_process, load_strictly, ratio_on, waiting

WORKLOADS = {"norm_and_chain": "a norm and ten pointwise operators", "llama_step": "Llama step"}
SECONDS_PER_ROW = 4
COMPARED_STEPS = 30


def eager(function: Callable[..., Any]) -> Callable[..., Any]:
    return function


def prepared(workload: str, device: str, wrap: workloads.Wrap) -> Any:
    torch.manual_seed(0)
    return getattr(workloads, workload)(device, wrap)


def measure(name: str, workload: str, only_first_call: bool) -> dict[str, float]:
    device = load_strictly(name)
    ratio = partial(ratio_on, device, SECONDS_PER_ROW)
    compiled = prepared(workload, name, torch.compile)
    results = {"first call": seconds(waiting(compiled, device.synchronize))}
    if only_first_call:
        return results
    plain = prepared(workload, name, eager)
    plain()
    if workload == "llama_step":
        steps = ((compiled().item(), plain().item()) for _ in range(COMPARED_STEPS))
        results["losses"] = max(abs(ours / theirs - 1) for ours, theirs in steps)
    results["device"] = ratio(compiled, plain)
    results["cpu"] = ratio(compiled, prepared(workload, "cpu", eager))
    return results


def measure_apart(name: str, workload: str) -> dict[str, float]:
    """First with no graph and no kernel in any cache, and then in a second process."""
    with tempfile.TemporaryDirectory() as folder:
        caches = {"TORCHINDUCTOR_CACHE_DIR": f"{folder}/graphs", "POCL_CACHE_DIR": f"{folder}/pocl"}
        caches["BACKENDGEN_CACHE"] = cache_without_kernels(folder)
        cold = in_own_process(name, __file__, "--workload", workload, "--first-call", **caches)
        cached = in_own_process(name, __file__, "--workload", workload, **caches)
    return cached | {"cold": cold["first call"]}


def cache_without_kernels(folder: str) -> str:
    """It keeps the bridge, whose build is no part of compiling a graph."""
    for path in filter(Path.is_file, cache_folder().glob("bridge-*")):
        shutil.copy(path, folder)
    return folder


def report(names: Sequence[str] = tuple(SCHEMAS)) -> None:
    print(f"| torch.compile | {' | '.join(HEADINGS[name] for name in names)} |")
    print("|---|" + "---:|" * len(names))
    for workload, title in WORKLOADS.items():
        results = [measure_apart(name, workload) for name in names]
        for key, row, form in [
            ("device", f"{title}, over eager mode on the device", "{:.2f}x"),
            ("cpu", "over eager mode on the CPU", "{:.2f}x"),
            ("losses", f"largest relative difference of {COMPARED_STEPS} losses", "{:.1e}"),
            ("cold", "first call, cold", "{:.1f} s"),
            ("first call", "first call, cached", "{:.1f} s"),
        ]:
            if key in results[0]:
                cells = (form.format(each[key]) for each in results)
                print(f"| {row} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=SCHEMAS, help="a column to measure")
    parser.add_argument("--worker", choices=SCHEMAS, help=argparse.SUPPRESS)
    parser.add_argument("--workload", choices=WORKLOADS, help=argparse.SUPPRESS)
    parser.add_argument("--first-call", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        print(json.dumps(measure(options.worker, options.workload, options.first_call)))
    else:
        report(options.only or tuple(SCHEMAS))


if __name__ == "__main__":
    main()
