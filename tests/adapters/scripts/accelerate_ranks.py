"""accelerate on each of torchrun's two ranks, with the other Hugging Face libraries hidden."""

import importlib
import os
import sys

import torch
from torch.utils.data import DataLoader

NAME = os.environ["BACKEND"]


def step(model, optimizer, x, backward=torch.Tensor.backward):
    optimizer.zero_grad()
    backward(model(x).square().mean())
    optimizer.step()


def new_model(seed):
    torch.manual_seed(seed)
    model = torch.nn.Linear(1, 3)
    return model, torch.optim.SGD(model.parameters(), lr=0.01)


def check_accelerate():
    from accelerate import Accelerator
    from accelerate.utils import broadcast, gather_object

    accelerator, rank = Accelerator(), int(os.environ["RANK"])
    assert (accelerator.process_index, accelerator.num_processes) == (rank, 2)
    assert gather_object([accelerator.is_main_process]) == [True, False]
    assert accelerator.device == torch.device(NAME, rank % torch.accelerator.device_count())
    assert torch.accelerator.current_device_index() == accelerator.device.index

    data = torch.arange(8.0)[:, None]
    # DDP starts every rank from the first one's parameters.
    model, optimizer, loader = accelerator.prepare(*new_model(rank), DataLoader(data, 2))
    expected, expected_optimizer = new_model(0)
    for x, whole in zip(loader, data.split(4), strict=True):
        assert x.device == accelerator.device and torch.equal(x.cpu(), whole.split(2)[rank])
        assert torch.equal(accelerator.gather(x).cpu(), whole)
        step(model, optimizer, x, accelerator.backward)
        step(expected, expected_optimizer, whole)
    weights = accelerator.gather(accelerator.unwrap_model(model).weight.detach()[None])
    assert torch.equal(*weights)
    torch.testing.assert_close(weights[0].cpu(), expected.weight)

    own = torch.tensor([rank + 1.0], device=accelerator.device)
    assert accelerator.reduce(own, "mean").item() == 1.5
    assert broadcast(own, from_process=1).item() == 2
    accelerator.wait_for_everyone()
    print(f"accelerate on rank {rank} and {accelerator.device}\n", end="", flush=True)


if __name__ == "__main__":
    sys.modules.update(transformers=None, peft=None)
    importlib.import_module(f"torch_{NAME}.adapters.huggingface")
    check_accelerate()
    torch.distributed.destroy_process_group()
