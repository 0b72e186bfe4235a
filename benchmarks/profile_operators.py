"""Print where a workload's time goes, operator by operator, beside the CPU's.

Usage: profile_operators.py WORKLOAD [BACKEND], where the backend's package can be imported
"""

import importlib
import sys
from collections import Counter

import torch
import workloads
from torch.profiler import ProfilerActivity, profile

REPETITIONS = 100
ROWS = 12


def microseconds(workload: str, device: str) -> Counter[str]:
    torch.manual_seed(0)
    work = getattr(workloads, workload)(device)
    work()
    with profile(activities=[ProfilerActivity.CPU]) as recording:
        for _ in range(REPETITIONS):
            work()
    events = recording.key_averages()
    return Counter({event.key: round(event.self_cpu_time_total / REPETITIONS) for event in events})


def main(workload: str, backend: str = "npy") -> None:
    importlib.import_module(f"torch_{backend}")
    torch.set_num_threads(1)
    ours, reference = microseconds(workload, backend), microseconds(workload, "cpu")
    print(f"| operator | {backend}, µs | CPU, µs |\n|---|---|---|")
    for name, time in ours.most_common(ROWS):
        print(f"| `{name}` | {time} | {reference[name]} |")
    print(f"| all | {ours.total()} | {reference.total()} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
