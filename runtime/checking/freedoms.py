"""What PyTorch leaves open in an operator's results, and so may differ between devices.

A rule takes a call's results and then its arguments, all on the host, and returns the values that
all right answers share. A rule's parameters have ATen's names, in the order of the public Python
function, so it accepts ATen's arguments by keyword or the Python function's by position.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..ops.ways import Tolerance
from .reference import Values, in_double

Results = Sequence[Any]
Rule = Callable[..., Values]


@dataclass(frozen=True)
class Residual:
    """A value whose error is judged relative to 1, since the right value may be all zeros."""

    value: Tensor


@dataclass(frozen=True)
class IfKept:
    """A result that a device may keep in another dtype or shape, or not at all."""

    value: Tensor | None


def plain(value: Any) -> Any:
    return value.value if isinstance(value, Residual | IfKept) else value


def defining(
    operator: str, args: Sequence[Any], kwargs: Mapping[str, Any], values: Values
) -> Values:
    """What `values` must have in common with any right outcome of the call."""
    results = {name: value for name, value in values.items() if name.startswith("result")}
    others = {name: value for name, value in values.items() if name not in results}
    if rule := _NOT_UNIQUE.get(operator) or _PARTLY_OPEN.get(operator):
        with torch.no_grad():
            return rule(list(results.values()), *args, **kwargs) | others
    # A gradient that was not asked for may be absent, or hold anything.
    if wanted := kwargs.get("output_mask"):
        asked = zip(results.items(), wanted, strict=False)
        return dict(result for result, is_asked in asked if is_asked) | others
    return values


def has_many_answers(operator: str) -> bool:
    """Whether the operator has several right answers, so that results are judged together."""
    return operator in _NOT_UNIQUE


def _numbered(results: Results) -> Values:
    return {f"result {index}": result for index, result in enumerate(results)}


# Factorizations


def _product(name: str, *factors: Tensor) -> Values:
    """Multiply in double precision, and divide by the norm, to which the error is relative."""
    dtype = factors[0].dtype
    product = in_double(factors[0])
    for factor in factors[1:]:
        product = product @ factor.to(product.dtype)
    norm = torch.linalg.matrix_norm(product, keepdim=True).clamp_min(1)
    return {name: (product / norm).to(dtype), f"norm of {name}": Residual(norm.log().to(dtype))}


def _orthonormal(name: str, columns: Tensor) -> Values:
    gram = _product(name, columns.mH, columns)
    return gram | {name: Residual(gram[name])}


def _linalg_svd(results: Results, /, *args: Any, **kwargs: Any) -> Values:
    u, s, vh = results
    if u.dim() < 2:
        return {"S": s}
    rank = s.shape[-1]
    product = _product("U S Vh", u[..., :rank], s.diag_embed(), vh[..., :rank, :])
    return {"S": s} | product | _orthonormal("Uh U", u) | _orthonormal("Vh V", vh.mH)


def _svd(results: Results, /, *args: Any, **kwargs: Any) -> Values:
    u, s, v = results
    return _linalg_svd((u, s, v.mH))


def low_rank_product(results: Results) -> Tensor:
    u, s, v = results
    return (u * s.unsqueeze(-2)) @ v.mH


def _low_rank(results: Results, /, *args: Any, **kwargs: Any) -> Values:
    return {"S": results[1], "U S Vh": low_rank_product(results)}


def _eigh(results: Results, /, *args: Any, **kwargs: Any) -> Values:
    values, vectors = results
    if vectors.dim() < 2:
        return {"L": values}
    product = _product("V L Vh", vectors, values.diag_embed(), vectors.mH)
    return {"L": values} | product | _orthonormal("Vh V", vectors)


def _eigvals(results: Results, /, *args: Any, **kwargs: Any) -> Values:
    # Rounding can change the order of complex numbers, so real projections are sorted instead.
    values = results[0]
    projections = torch.stack([values.real, values.imag, values.real + values.imag], dim=-2)
    norm = torch.linalg.vector_norm(values, dim=-1, keepdim=True).clamp_min(1)
    return {
        "set of eigenvalues": projections.sort().values / norm.unsqueeze(-1),
        "norm of the eigenvalues": Residual(norm.log()),
    }


def _eig(results: Results, /, self: Tensor, **kwargs: Any) -> Values:
    values, vectors = results
    residual = self.to(vectors.dtype) @ vectors - vectors * values.unsqueeze(-2)
    norm = torch.linalg.matrix_norm(self, keepdim=True).clamp_min(1)
    return _eigvals(results) | {
        "A V - V L": Residual(residual / norm),
        "length of the eigenvectors": torch.linalg.vector_norm(vectors, dim=-2),
    }


def _qr(results: Results, /, *args: Any, **kwargs: Any) -> Values:
    q, r = results
    properties = _product("Rh R", r.mH, r) | {"R below its diagonal": Residual(r.tril(-1))}
    if q.dim() >= 2:
        properties |= _product("Q R", q, r) | _orthonormal("Qh Q", q)
    return properties


def _geqrf(results: Results, /, *args: Any, **kwargs: Any) -> Values:
    packed, tau = results
    rank = tau.shape[-1]
    q = torch.linalg.householder_product(packed[..., :rank], tau)
    return _qr((q, packed[..., :rank, :].triu()))


def _lu(results: Results, /, *args: Any, **kwargs: Any) -> Values:
    permutation, lower, upper = results
    return _product("P L U", permutation, lower, upper) | {
        "L from its diagonal up": lower.triu(),
        "U below its diagonal": upper.tril(-1),
    }


def _lu_factor(results: Results, /, *args: Any, **kwargs: Any) -> Values:
    packed, pivots, *info = results
    return _lu(torch.lu_unpack(packed, pivots)) | ({"info": info[0]} if info else {})


def _cholesky(results: Results, /, *args: Any, **kwargs: Any) -> Values:
    """A matrix that is not positive definite has no factor."""
    factor, info = results
    return _numbered([factor.where(info[..., None, None] == 0, 0), info])


# Ties


def _picked(source: Tensor, dim: int, indices: Tensor) -> Values:
    """The elements that indices along `dim` point to, and whether any is pointed to twice."""
    source = torch.atleast_1d(source)
    along = torch.atleast_1d(indices) if source.dim() == 1 else indices
    if along.dim() < source.dim():
        along = along.unsqueeze(dim)
    return {
        "the input at the indices": source.gather(dim, along).reshape(indices.shape),
        "which indices repeat": along.sort(dim).values.diff(dim=dim) == 0,
    }


def _sort(
    results: Results,
    /,
    self: Tensor,
    dim: int = -1,
    descending: bool = False,
    stable: bool | None = False,
    **kwargs: Any,
) -> Values:
    *values, indices = results
    return _numbered(results) if stable else _numbered(values) | _picked(self, dim, indices)


def _topk(
    results: Results,
    /,
    self: Tensor,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    **kwargs: Any,
) -> Values:
    values, indices = results
    if not sorted:
        values, order = values.sort(dim)
        indices = indices.gather(dim, order)
    return _numbered([values]) | _picked(self, dim, indices)


def _selection(
    results: Results, /, self: Tensor, dim: int = -1, *args: Any, **kwargs: Any
) -> Values:
    values, *indices = results
    return _numbered([values]) | (_picked(self, dim, indices[0]) if indices else {})


def _kthvalue(results: Results, /, self: Tensor, k: int, *args: Any, **kwargs: Any) -> Values:
    return _selection(results, self, *args, **kwargs)


def _pooling(dimensions: int) -> Rule:
    def rule(results: Results, /, self: Tensor, *args: Any, **kwargs: Any) -> Values:
        if len(results) == 1:
            return _numbered(results)
        values, indices = results
        picked = self.flatten(-dimensions).gather(-1, indices.flatten(-dimensions))
        return _numbered([values]) | {"the input at the indices": picked.view(indices.shape)}

    return rule


# Results that each device may keep in its own way


def _only(count: int) -> Rule:
    return lambda results, /, *args, **kwargs: _numbered(results[:count])


def _required(count: int, results: Results) -> Values:
    return _numbered([*results[:count], *map(IfKept, results[count:])])


def _statistics(results: Results, /, *args: Any, **kwargs: Any) -> Values:
    """The CPU may keep a half input's statistics in half precision, and keeps none in eval mode."""
    is_half = results[0].dtype in (torch.float16, torch.bfloat16)
    return _required(1 if is_half or kwargs.get("training") is False else 3, results)


def _least_squares(results: Results, /, *args: Any, **kwargs: Any) -> Values:
    """Which results there are besides the solution depends on the device's default method."""
    return _required(1, results)


def _loss(results: Results, /, *args: Any, reduction: int, **kwargs: Any) -> Values:
    return _numbered(results if reduction else results[:1])


def _unique(results: Results, /, *args: Any, **kwargs: Any) -> Values:
    asked = [True, kwargs.get("return_inverse"), kwargs.get("return_counts")]
    # ATen returns all results, and the Python function only those that were asked for.
    if len(results) == sum(map(bool, asked)):
        given = iter(results)
        results = [next(given) if each else None for each in asked]
    values, inverse, counts = (results[at] if each else None for at, each in enumerate(asked))
    if kwargs.get("sorted") is False and "dim" not in kwargs:
        order = results[0].argsort()
        inverse = None if inverse is None else results[0][inverse]
        values, counts = results[0][order], None if counts is None else counts[order]
    return _numbered([values, inverse, counts])


def _each(names: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


_NOT_UNIQUE: dict[str, Rule] = {
    "svd": _svd,
    **_each("linalg_svd _linalg_svd", _linalg_svd),
    **_each("svd_lowrank pca_lowrank", _low_rank),
    **_each("linalg_eigh _linalg_eigh", _eigh),
    "linalg_eig": _eig,
    **_each("linalg_eigvals _linalg_eigvals", _eigvals),
    **_each("qr linalg_qr", _qr),
    "geqrf": _geqrf,
    "linalg_lu": _lu,
    **_each("lu linalg_lu_factor linalg_lu_factor_ex", _lu_factor),
    **_each("sort argsort", _sort),
    "topk": _topk,
    "kthvalue": _kthvalue,
    **_each("median nanmedian mode", _selection),
    **_each("max_pool2d_with_indices adaptive_max_pool2d fractional_max_pool2d", _pooling(2)),
    **_each("max_pool3d_with_indices adaptive_max_pool3d fractional_max_pool3d", _pooling(3)),
    **_each("_unique _unique2 unique_dim unique_consecutive unique_dim_consecutive", _unique),
}
_PARTLY_OPEN: dict[str, Rule] = {
    **_each("native_layer_norm native_group_norm _weight_norm_interface", _statistics),
    **_each("native_batch_norm _native_batch_norm_legit _batch_norm_with_update", _statistics),
    **_each("nll_loss_forward nll_loss2d_forward", _loss),
    "linalg_cholesky_ex": _cholesky,
    "linalg_lstsq": _least_squares,
    # The remaining results are workspace, which only the same device's backward reads.
    **_each("_embedding_bag _embedding_bag_forward_only _ctc_loss _thnn_fused_gru_cell", _only(1)),
    **_each("_linalg_det _linalg_solve_ex", _only(1)),
    **_each("_linalg_slogdet _thnn_fused_lstm_cell", _only(2)),
}

# These operators' results are a device's own choice, or depend on its workspace.
DEVICE_SPECIFIC = frozenset(
    {
        "_fused_sdp_choice",
        "_nested_tensor_from_mask_left_aligned",
        "_embedding_bag_backward",
        "_embedding_bag_dense_backward",
        "_embedding_bag_per_sample_weights_backward",
    }
)

# The CPU's float64 kernels for these operators use constants of less than double precision.
# `conform` gets the same tolerances from PyTorch's operator database.
INEXACT_ON_THE_CPU = {
    "hardsigmoid_backward": Tolerance(rtol=1e-7),
    # In gelu, 1 + erf(x) cancels, and there is no dtype above float64 to measure that with.
    "gelu": Tolerance(atol=1e-15),
    **{
        f"special_{name}": Tolerance(atol=1e-5)
        for name in ("airy_ai", "bessel_j0", "bessel_j1", "bessel_y0", "bessel_y1")
    },
}

# If an index of these operators names one place twice, either value may end up there.
LAST_WRITE_WINS = frozenset(
    {"scatter", "index_put", "index_copy", "put", *(f"max_unpool{rank}d" for rank in (1, 2, 3))}
)


def needs_finite_operands(operator: str) -> bool:
    """How a factorization or a Fourier transform spreads NaN and infinity depends on its method."""
    families = ("linalg_", "cholesky", "logdet", "fft_", "stft", "istft")
    return operator.startswith(families) and not operator.endswith(("norm", "vecdot", "cross"))
