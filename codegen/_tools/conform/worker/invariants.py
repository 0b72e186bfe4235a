"""Results that are not unique, reduced to the properties that define them.

Each function takes a call's results and then its arguments, all on the CPU, and returns what
every right answer has in common.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .placement import precise_dtype

Properties = dict[str, Tensor]
Results = Sequence[Tensor]


def _product(*factors: Tensor) -> Tensor:
    """Multiply exactly, and scale by the norm, to which a factorization's error is relative."""
    dtype = factors[0].dtype
    product = factors[0].to(precise_dtype(dtype))
    for factor in factors[1:]:
        product = product @ factor.to(product.dtype)
    norm = torch.linalg.matrix_norm(product, keepdim=True).clamp_min(1)
    return torch.cat([(product / norm).flatten(), norm.log().flatten()]).to(dtype)


def _gram(columns: Tensor) -> Tensor:
    return _product(columns.mH, columns)


def _linalg_svd(results: Results, *args: Any, **kwargs: Any) -> Properties:
    u, s, vh = results
    rank = s.shape[-1]
    return {
        "S": s,
        "U S Vh": _product(u[..., :rank], s.diag_embed(), vh[..., :rank, :]),
        "Uh U": _gram(u),
        "Vh V": _gram(vh.mH),
    }


def _svd(results: Results, *args: Any, **kwargs: Any) -> Properties:
    u, s, v = results
    return _linalg_svd((u, s, v.mH))


def low_rank_product(results: Results) -> Tensor:
    u, s, v = results
    return (u * s.unsqueeze(-2)) @ v.mH


def _low_rank(results: Results, *args: Any, **kwargs: Any) -> Properties:
    return {"S": results[1], "U S Vh": low_rank_product(results)}


def _eigh(results: Results, *args: Any, **kwargs: Any) -> Properties:
    values, vectors = results
    return {
        "L": values,
        "V L Vh": _product(vectors, values.diag_embed(), vectors.mH),
        "Vh V": _gram(vectors),
    }


def _eigvals(results: Results, *args: Any, **kwargs: Any) -> Properties:
    # Complex numbers have no order that rounding cannot upset, but their projections do.
    values = results[0]
    projections = torch.stack([values.real, values.imag, values.real + values.imag], dim=-2)
    norm = torch.linalg.vector_norm(values, dim=-1, keepdim=True).clamp_min(1)
    return {
        "set of eigenvalues": projections.sort().values / norm.unsqueeze(-1),
        "norm of the eigenvalues": norm.log(),
    }


def _eig(results: Results, matrix: Tensor, **kwargs: Any) -> Properties:
    values, vectors = results
    residual = matrix.to(vectors.dtype) @ vectors - vectors * values.unsqueeze(-2)
    return {
        **_eigvals(results),
        "A V - V L": residual / torch.linalg.matrix_norm(matrix, keepdim=True).clamp_min(1),
        "length of the eigenvectors": torch.linalg.vector_norm(vectors, dim=-2),
    }


def _qr(results: Results, *args: Any, **kwargs: Any) -> Properties:
    q, r = results
    properties = {"Rh R": _gram(r), "R below its diagonal": r.tril(-1)}
    if q.dim() >= 2:
        properties |= {"Q R": _product(q, r), "Qh Q": _gram(q)}
    return properties


def _geqrf(results: Results, *args: Any, **kwargs: Any) -> Properties:
    packed, tau = results
    rank = tau.shape[-1]
    q = torch.linalg.householder_product(packed[..., :rank], tau)
    return _qr((q, packed[..., :rank, :].triu()))


def _lu(results: Results, *args: Any, **kwargs: Any) -> Properties:
    permutation, lower, upper = results
    return {
        "P L U": _product(permutation, lower, upper),
        "L from its diagonal up": lower.triu(),
        "U below its diagonal": upper.tril(-1),
    }


def _lu_factor(results: Results, *args: Any, **kwargs: Any) -> Properties:
    packed, pivots, *info = results
    return _lu(torch.lu_unpack(packed, pivots)) | ({"info": info[0]} if info else {})


def _picked(source: Tensor, dim: int, indices: Tensor) -> Properties:
    """The elements that indices along `dim` point to, and whether any is pointed to twice."""
    source = torch.atleast_1d(source)
    indices = torch.atleast_1d(indices) if source.dim() == 1 else indices
    if indices.dim() < source.dim():
        indices = indices.unsqueeze(dim)
    return {
        "input at the indices": source.gather(dim, indices),
        "repeated indices": indices.sort(dim).values.diff(dim=dim) == 0,
    }


def _sort(
    results: Results,
    source: Tensor,
    dim: int = -1,
    descending: bool = False,
    stable: bool = False,
    **kwargs: Any,
) -> Properties:
    *values, indices = results
    properties = {"indices": indices} if stable else _picked(source, dim, indices)
    return properties | ({"values": values[0]} if values else {})


def _topk(
    results: Results,
    source: Tensor,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    **kwargs: Any,
) -> Properties:
    values, indices = results
    if not sorted:
        values, order = values.sort(dim)
        indices = indices.gather(dim, order)
    return {"values": values, **_picked(source, dim, indices)}


def _selection(
    results: Results, source: Tensor, dim: int = -1, *args: Any, **kwargs: Any
) -> Properties:
    values, *indices = results
    return {"values": values, **(_picked(source, dim, indices[0]) if indices else {})}


def _kthvalue(results: Results, source: Tensor, k: int, *args: Any, **kwargs: Any) -> Properties:
    return _selection(results, source, *args, **kwargs)


INVARIANTS: dict[str, Callable[..., Properties]] = {
    "svd": _svd,
    "linalg.svd": _linalg_svd,
    "svd_lowrank": _low_rank,
    "pca_lowrank": _low_rank,
    "linalg.eigh": _eigh,
    "linalg.eig": _eig,
    "linalg.eigvals": _eigvals,
    "qr": _qr,
    "linalg.qr": _qr,
    "geqrf": _geqrf,
    "lu": _lu_factor,
    "linalg.lu": _lu,
    "linalg.lu_factor": _lu_factor,
    "linalg.lu_factor_ex": _lu_factor,
    "sort": _sort,
    "argsort": _sort,
    "topk": _topk,
    "kthvalue": _kthvalue,
    "median": _selection,
    "nanmedian": _selection,
    "mode": _selection,
}
