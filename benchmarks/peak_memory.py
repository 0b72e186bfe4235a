"""Print the most memory that a workload holds above its process's imports. Linux only.

Usage: peak_memory.py WORKLOAD DEVICE
"""

import gc
import sys

import torch
import torch_npy  # noqa: F401
import workloads
from backendgen._tools.bench.meters import process_bytes, restart_peak
from transformers import GPT2LMHeadModel, ResNetForImageClassification  # noqa: F401


def main(workload: str, device: str) -> None:
    torch.set_num_threads(1)
    imports = process_bytes("VmRSS")
    work = getattr(workloads, workload)(device)
    gc.collect()
    # The peak starts again here: loading a model and then moving it holds two copies.
    restart_peak()
    for _ in range(3):
        work()
    print(process_bytes("VmHWM") - imports)


if __name__ == "__main__":
    main(*sys.argv[1:])
