"""Calls whose tensors differ in dtype, on the device that the argument names."""

import sys

import torch
from torch.nn import functional

device = sys.argv[1]
if device != "cpu":
    __import__(f"torch_{device}")
x = torch.tensor([[1.0, 2.0], [3.0, -4.0]], device=device)
index = torch.tensor([1, 0], device=device)
half, mask = x.half(), x > 0

x.sum(0), mask.sum(0), x.sum(0, dtype=torch.float64), mask.cumsum(0), x.cumsum(0)
index + x, index * 2, index / index, x.long().sqrt(), half.clone().add_(x)
torch.add(index, index, out=torch.empty(2, device=device))
half * 0.1, half - 2, half < 0.1, x < 1, mask.clone().lt_(mask), torch.where(mask, index, x)
torch.cat([index, x[0]]), x[index, index.int()], x.index_select(0, index.int()), x[index]
x.max(0), half.max(0), x.sort(), x.argmax(), torch.view_as_complex(x).abs(), x.abs()
(
    index.clone().lt_(x[0]),
    x.clone().eq_(x),
    half.clone().relu_(),
    torch.logical_not(x, out=x.clone()),
    index.sin(),
)
torch.sum(x, 0, out=torch.empty(2, dtype=torch.float64, device=device)), half.clone().mul_(0.1)
torch.div(index, 2, rounding_mode="floor"), half.clamp(0.1), index.pow(0.5), 2**x, 1 - half
x.mm(x), half.mm(half), x.double().mm(x.double())
x.clone().masked_fill_(mask, 1), x.clone().index_put_((index,), x), half.clone().zero_()
torch.arange(3, device=device), torch.arange(3.0, device=device), torch.randn(2, device=device)
for dtype in (torch.float32, torch.bfloat16):
    leaf = x.to(dtype, copy=True).requires_grad_()
    y = functional.batch_norm(functional.layer_norm(leaf, (2,)), None, None, training=True)
    y = functional.max_pool2d(functional.dropout(y)[None], 1)[0]
    functional.cross_entropy(functional.group_norm(y, 1), index).backward()
