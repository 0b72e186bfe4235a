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
    lambda d: torch.isin(1, ones(d, 3)),
    lambda d: torch.isin(ones(d, 3), 1),
    lambda d: torch.searchsorted(ones(d, 3), 1),
    lambda d: torch.bucketize(1, ones(d, 3)),
    lambda d: aten._unique(ones(d, 2, 3), True, True),
    lambda d: torch._int_mm(ones(d, 2, 3, dtype=torch.int8), ones(d, 3, 4, dtype=torch.int8)),
    lambda d: aten._weight_int8pack_mm(ones(d, 2, 4), ones(d, 3, 4, dtype=torch.int8), ones(d, 3)),
    lambda d: aten._compute_linear_combination(ones(d, 2, 3), ones(d, 4, 2)),
    lambda d: aten._addmm_activation(ones(d, 3), ones(d, 2, 3), ones(d, 3, 3)),
    lambda d: torch.linalg.eigvals(ones(d, 2, 2), out=ones(d, 2, dtype=torch.cfloat)),
    lambda d: aten._linalg_eigvals(ones(d, 2, 2)),
    # Whether a result's size depends on the data varies with these operators' arguments. In these
    # calls the first and last sizes, which the spoilers change, do not.
    lambda d: [aten.repeat_interleave(index(d, n) + 2, output_size=2 * n) for n in (1, 2, 3)],
    lambda d: [aten.unique_dim(ones(d, 2, 3, 4), dim) for dim in (1, -2, 1)],
    lambda d: [aten.unique_dim_consecutive(ones(d, 2, 3, 4), dim) for dim in (1, -2, 1)],
    lambda d: [aten.unique_consecutive(ones(d, 2, 3, 4), dim=dim) for dim in (1, -2, 1)],
    lambda d: torch.linalg.lstsq(ones(d, 3, 2), ones(d, 3)),
    lambda d: torch.linalg.lstsq(ones(d, 3, 1), ones(d, 3, 2), driver="gels"),
    lambda d: torch.linalg.lstsq(ones(d, 1, 2, 3), ones(d, 4, 2, 2), driver="gelsd"),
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
    lambda d: ones(d, 3).kthvalue(4),
    lambda d: ones(d, 3, 0).median(1),
    lambda d: ones(d, 3, 0).mode(1),
    lambda d: torch.isin(1, mask(d, 3)),
    lambda d: ones(d, 3, 0).unique(dim=0),
    lambda d: ones(d, 3).unique_consecutive(dim=1),
    lambda d: torch.searchsorted(ones(d, 2, 3), 1),
    lambda d: torch.searchsorted(ones(d, 3), ones(d, 3), sorter=index(d, 2)),
    lambda d: torch.bucketize(ones(d, 3), ones(d, 2, 3)),
    lambda d: index(d, 3).bincount(ones(d, 2)),
    lambda d: ones(d, 3).histc(4, 2, 1),
    lambda d: ones(d, 3).histogram(ones(d, 1)),
    lambda d: ones(d, 3).histogram(2, weight=ones(d, 2)),
    lambda d: torch.histogramdd(ones(d, 3, 2), [2, 2], range=[0.0, 1.0, 1.0, 0.0]),
    lambda d: ones(d, 2, 3).flip(0, -2),
    lambda d: ones(d, 2, 3).roll((1, 1), 0),
    lambda d: aten.repeat_interleave(index(d, 2, 3)),
    lambda d: aten.unfold_backward(ones(d, 2, 2), [3], 0, 2, 0),
    lambda d: ones(d, 2).addmm(ones(d, 3, 3), ones(d, 3, 3)),
    lambda d: ones(d, 2).dot(ones(d, 3)),
    lambda d: ones(d, 3, 3).addr(ones(d, 2), ones(d, 3)),
    lambda d: index(d, 3, 3).addr(index(d, 3), index(d, 3), alpha=0.5),
    lambda d: ones(d, 3, 3).addbmm(ones(d, 2, 3, 3), ones(d, 1, 3, 3)),
    lambda d: aten._compute_linear_combination(ones(d, 0), ones(d, 1, 0)),
    lambda d: torch.linalg.svd(ones(d, 3, 3), driver="gesvd"),
    lambda d: torch.linalg.eig(index(d, 3, 3)),
    lambda d: torch.linalg.eigvals(ones(d, 2, 3)),
    lambda d: torch.linalg.matrix_exp(ones(d, 2, 3)),
    lambda d: torch.linalg.solve_triangular(ones(d, 3, 3), ones(d, 2, 3), upper=True),
    lambda d: torch.linalg.householder_product(ones(d, 2, 3), ones(d, 2)),
    lambda d: torch.linalg.lstsq(ones(d, 3, 2), ones(d, 2, 2)),
    lambda d: ones(d, 2, 3).cholesky_inverse(),
    lambda d: ones(d, 3).geqrf(),
    lambda d: aten._fft_c2c(ones(d, 4), [0], 0, True),
    lambda d: aten._fft_r2c(index(d, 4), [0], 0, True),
    lambda d: aten._fft_c2r(ones(d, 3), [0], 0, 4),
    lambda d: ones(d, 3, 2).ormqr(ones(d, 1), ones(d, 3, 3)),
]

NEEDS_VALUES = dict.fromkeys(["gather", "scatter.src", "scatter_add"], "an index is out of range")
