"""Indexing, reductions, sorting, shapes, matmul, linalg and fft."""

import torch

aten = torch.ops.aten


def ones(device, *shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype, device=device)


def index(device, *shape):
    return torch.zeros(shape, dtype=torch.int64, device=device)


def mask(device, *shape):
    return ones(device, *shape, dtype=torch.bool)


CALLS = [
    lambda d: ones(d, 3).scatter(0, index(d, 2), ones(d, 2), reduce="add"),
    lambda d: ones(d, 3).scatter(0, index(d, 2), 2, reduce="add"),
    lambda d: aten.linalg__powsum(ones(d, 2, 3), 3, [1]),
    lambda d: aten.norm.ScalarOpt_dim(ones(d, 2, 3), 3, [1]),
    lambda d: aten.norm.ScalarOpt_dim_dtype(ones(d, 2, 3), 3, [1], False, dtype=torch.float64),
]

BAD_CALLS = [
    lambda d: ones(d, 2, 3).index_select(0, index(d, 1, 1)),
    lambda d: ones(d, 2, 3).index_select(0, ones(d, 1)),
    lambda d: ones(d, 2).take(ones(d, 1, dtype=torch.int32)),
    lambda d: ones(d, 2, 3).index_put_((index(d, 2),), ones(d, 2, 2)),
    lambda d: ones(d, 2, 3).index_put_((index(d, 2), index(d, 3)), ones(d)),
    lambda d: ones(d, 2, 3).index_put_((mask(d, 3),), ones(d)),
    lambda d: ones(d, 2, 3).index_put_((index(d, 2),), index(d, 3)),
    lambda d: ones(d, 3).put_(index(d, 2), ones(d, 1)),
    lambda d: ones(d, 3).masked_select(mask(d, 2)),
    lambda d: ones(d, 3).masked_scatter_(mask(d, 2, 3), ones(d, 6)),
    lambda d: ones(d, 3).nonzero_static(size=-1),
    lambda d: ones(d, 3).index_fill_(0, index(d, 1), 1j),
    lambda d: ones(d, 3).index_fill_(0, index(d, 1), ones(d, 1)),
    lambda d: torch.mean(ones(d, 3), 0, out=index(d)),
    lambda d: ones(d, 3).hash_tensor(mode=1),
    lambda d: ones(d, 2, 3).renorm(2, 2, 1),
    lambda d: ones(d, 3).trace(),
    lambda d: ones(d, 0).max(),
    lambda d: ones(d, 2, 3).var((1, -1)),
    lambda d: index(d, 2, 3).std(),
    lambda d: ones(d, 3).nansum(1),
    lambda d: ones(d, 3).logcumsumexp(1),
    lambda d: torch.segment_reduce(ones(d, 3), "median", lengths=index(d, 1) + 3),
]

NEEDS_VALUES = {}
