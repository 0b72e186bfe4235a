"""Distributed training as it is written for CUDA. It knows nothing of the backend."""

import copy
import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.nn.parallel import DistributedDataParallel
from torch.testing import assert_close

assert torch.cuda.is_available() and dist.is_nccl_available()
rank = int(os.environ["LOCAL_RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl", device_id=torch.device("cuda", rank))

torch.manual_seed(0)
alone, data = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2)), torch.randn(2, 5, 3)
replicated = DistributedDataParallel(copy.deepcopy(alone).cuda(), device_ids=[rank])
sharded = fully_shard(copy.deepcopy(alone), mesh=init_device_mesh("cuda", (2,)))
alone(data).square().mean().backward()
for model in (replicated, sharded):
    model(data[rank].cuda()).square().mean().backward()
for expected, whole, part in zip(
    *(m.parameters() for m in (alone, replicated, sharded)), strict=True
):
    assert whole.device == part.device == torch.device(f"cuda:{rank}")
    assert_close(whole.grad.cpu(), expected.grad)
    assert_close(part.grad.full_tensor().cpu(), expected.grad)

total = torch.tensor(rank + 1, device="cuda")
dist.all_reduce(total, group=dist.new_group([0, 1], backend="cpu:gloo,cuda:nccl"))
assert total.item() == 3

checkpoint = Path(sys.argv[1], "model.pt")
if rank == 0:
    torch.save(replicated.state_dict(), checkpoint)
dist.barrier(device_ids=[rank])
loaded = torch.load(checkpoint, map_location={"cuda:0": f"cuda:{rank}"})
assert_close(loaded, replicated.state_dict())
dist.destroy_process_group()
print(f"rank {rank} trained on {total.device!r}")
