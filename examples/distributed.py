"""Train with DDP and with FSDP2, and compare each step's gradients with those of one process.

torchrun --nproc-per-node 2 --master-addr 127.0.0.1 examples/distributed.py
"""

import copy
import os
from collections.abc import Callable

import torch
import torch.distributed as dist
import torch_npy  # noqa: F401  (The only line that names the backend.)
from torch import nn
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor
from torch.nn.parallel import DistributedDataParallel

STEPS = 5
ROWS_PER_RANK = 8


def shard(model: nn.Module) -> nn.Module:
    for layer in model.children():
        if isinstance(layer, nn.Linear):
            fully_shard(layer)
    fully_shard(model)
    return model


def whole(gradient: torch.Tensor | None) -> torch.Tensor | None:
    return gradient.full_tensor() if isinstance(gradient, DTensor) else gradient


def train(name: str, parallelize: Callable[[nn.Module], nn.Module], device: torch.device) -> None:
    rank, ranks = dist.get_rank(), dist.get_world_size()
    torch.manual_seed(0)
    alone = nn.Sequential(nn.Linear(16, 33), nn.GELU(), nn.Linear(33, 1)).to(device)
    parallel = parallelize(copy.deepcopy(alone))
    optimizers = [torch.optim.AdamW(model.parameters(), 0.02) for model in (alone, parallel)]
    x = torch.randn(ranks * ROWS_PER_RANK, 16).to(device)
    y = x.sum(1, keepdim=True).tanh()

    for step in range(STEPS):
        loss = nn.functional.mse_loss(alone(x), y)
        loss.backward()
        nn.functional.mse_loss(parallel(x.chunk(ranks)[rank]), y.chunk(ranks)[rank]).backward()
        torch.testing.assert_close(
            [whole(parameter.grad) for parameter in parallel.parameters()],
            [parameter.grad for parameter in alone.parameters()],
        )
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        if rank == 0:
            print(f"{name} step {step}: loss {loss.item():.4f}, gradients match one process's")


def main() -> None:
    accelerator = torch.accelerator.current_accelerator()
    assert accelerator is not None
    index = int(os.environ["LOCAL_RANK"]) % torch.accelerator.device_count()
    torch.accelerator.set_device_index(index)
    device = torch.device(accelerator.type, index)
    dist.init_process_group(device_id=device)
    try:
        train("DDP", DistributedDataParallel, device)
        train("FSDP2", shard, device)
    finally:
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
