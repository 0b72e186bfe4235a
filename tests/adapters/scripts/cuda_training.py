"""Compiled training as it is written for CUDA. It knows nothing of the backend."""

import copy

import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close


class Model(nn.Linear):
    def forward(self, x):
        with torch.autocast("cuda", torch.bfloat16, enabled=x.is_cuda):
            return super().forward(x + torch.arange(4, device="cuda")).tanh()


def train(model):
    optimizer, losses = torch.optim.AdamW(model.parameters(), 0.1, fused=True), []
    for _ in range(3):
        optimizer.zero_grad()
        y = model(data.cuda(non_blocking=True))
        assert y.dtype == torch.bfloat16
        losses.append(F.mse_loss(y.float(), torch.zeros(8, 2, device="cuda")))
        losses[-1].backward()
        optimizer.step()
    return torch.stack(losses)


def double_aside(x):
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side), torch.cuda.device(0):
        y = x * 2
    torch.cuda.current_stream().wait_stream(side)
    return y


torch.manual_seed(0)
model, data = Model(4, 2).cuda(), torch.randn(8, 4).pin_memory()
state = torch.cuda.get_rng_state()
compiled = torch.compile(copy.deepcopy(model), mode="reduce-overhead", fullgraph=True)
assert_close(train(compiled), train(model), rtol=1.6e-2, atol=0)
assert_close(torch.compile(double_aside, fullgraph=True)(data.cuda()).cpu(), data * 2)
assert torch.equal(torch.cuda.get_rng_state(), state)
print(f"trained on {model.weight.device!r}")
