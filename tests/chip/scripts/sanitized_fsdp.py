"""`sanitize` finds no race in FSDP2 with an asynchronous all-gather, but finds a planted one."""

import pytest
import torch
import torch.distributed as dist
import torch_pebble  # noqa: F401
from torch import nn
from torch.distributed.fsdp import CPUOffloadPolicy, MixedPrecisionPolicy, fully_shard


def train(**options):
    torch.manual_seed(0)
    model = nn.Sequential(*(nn.Linear(8, 8) for _ in range(3))).to("pebble")
    for module in (*model, model):
        fully_shard(module, **options)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    x = torch.ones(4, 8, device="pebble")
    for _ in range(3):
        model(x).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()


dist.init_process_group()
with torch.pebble.sanitize(), torch.pebble.staging("allow"):
    train()
    train(
        mp_policy=MixedPrecisionPolicy(torch.bfloat16, torch.float32), reshard_after_forward=False
    )
    train(offload_policy=CPUOffloadPolicy())
    torch.pebble.Stream.wait_event = lambda self, event: None
    with pytest.raises(torch.pebble.RaceError, match="wait_stream"):
        train()
print("only the planted race was found")
dist.destroy_process_group()
