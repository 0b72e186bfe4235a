"""Print the most memory that a workload holds above its process's imports. Linux only.

Usage: peak_memory.py WORKLOAD DEVICE
"""

import gc
import re
import sys
from pathlib import Path

import torch
import torch_npy  # noqa: F401
import workloads
from transformers import GPT2LMHeadModel, ResNetForImageClassification  # noqa: F401


def status(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return 1024 * int(found[1])


def main(workload: str, device: str) -> None:
    torch.set_num_threads(1)
    imports = status("VmRSS")
    work = getattr(workloads, workload)(device)
    gc.collect()
    # The peak starts again here: loading a model and then moving it holds two copies.
    Path("/proc/self/clear_refs").write_text("5")
    for _ in range(3):
        work()
    print(status("VmHWM") - imports)


if __name__ == "__main__":
    main(*sys.argv[1:])
