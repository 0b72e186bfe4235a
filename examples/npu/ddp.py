"""Train the tiny Llama with DDP, with one Pebble for each process. Start it with torchrun."""

import copy

import torch
import torch.distributed as dist
import torch_pebble  # noqa: F401
from llama import Llama, batch, loss_of

pebble = torch.get_device_module("pebble")

dist.init_process_group()
rank, size = dist.get_rank(), dist.get_world_size()
# Each rank starts from different weights, and DDP broadcasts those of rank 0.
torch.manual_seed(rank)
model = torch.nn.parallel.DistributedDataParallel(Llama().to("pebble"))
alone = copy.deepcopy(model.module).cpu()
optimizers = [torch.optim.SGD(each.parameters(), lr=0.1) for each in (model, alone)]

for step in range(5):
    tokens = batch(step, 4 * size)
    loss_of(model, tokens.chunk(size)[rank].to("pebble")).backward()
    loss_of(alone, tokens).backward()
    for ours, theirs in zip(model.parameters(), alone.parameters(), strict=True):
        assert ours.grad is not None
        torch.testing.assert_close(ours.grad.cpu(), theirs.grad)
    for optimizer in optimizers:
        optimizer.step()
        optimizer.zero_grad()

if rank == 0:
    print("gradients equal those of one process on the whole batch")
    print(f"all_reduce: {pebble.instruction_counts()['all_reduce']}")
    print(f"staged: {pebble.staging_counts()}")
dist.destroy_process_group()
