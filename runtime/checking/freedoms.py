"""What PyTorch leaves open in an operator's results, and so may differ between devices.

Each rule takes the arguments and the results, and returns what every right answer has in common.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..ops.signature import Arguments

Rule = Callable[[Arguments, list[Any]], list[Any]]


def comparable(operator: str, arguments: Arguments, outcome: dict[str, Any]) -> dict[str, Any]:
    """The outcome, with None in place of each result that is the device's own affair."""
    names = [name for name in outcome if name.startswith("result ")]
    results = [outcome[name] for name in names]
    if rule := _RULES.get(operator):
        results = rule(arguments, results)
    # A gradient that was not asked for may be absent, or hold anything.
    wanted = arguments.get("output_mask") or [True] * len(names)
    kept = [result if keep else None for result, keep in zip(results, wanted, strict=False)]
    return outcome | dict.fromkeys(names) | dict(zip(names, kept, strict=False))


def _only(*positions: int) -> Rule:
    return lambda _, results: [r if at in positions else None for at, r in enumerate(results)]


def _selected(x: Tensor, dim: int, indices: Tensor) -> Tensor:
    """The values at `indices`, which are the same whichever of several equal ones was chosen."""
    if not x.numel() or (indices < 0).any() or (indices >= (x.size(dim) if x.dim() else 1)).any():
        return indices
    kept = indices if indices.dim() == x.dim() else indices.unsqueeze(dim)
    return x.gather(dim, kept).reshape(indices.shape)


def _any_tie(arguments: Arguments, results: list[Any]) -> list[Any]:
    if len(results) == 1:
        return results
    return [results[0], _selected(arguments["self"], arguments["dim"], results[1])]


def _any_order_of_ties(arguments: Arguments, results: list[Any]) -> list[Any]:
    if arguments.get("stable"):
        return results
    (values, indices), dim = results, arguments["dim"]
    selected = _selected(arguments["self"], dim, indices)
    if arguments.get("sorted") is False:
        values, selected = values.sort(dim).values, selected.sort(dim).values
    repeats = indices.dim() and (indices.sort(dim).values.diff(dim=dim) == 0).any()
    return [values, indices if repeats else selected]


def _pooling(dimensions: int) -> Rule:
    def rule(arguments: Arguments, results: list[Any]) -> list[Any]:
        x, indices = arguments["self"].flatten(-dimensions), results[1].flatten(-dimensions)
        return [results[0], _selected(x, -1, indices).reshape(results[1].shape)]

    return rule


def _statistics(arguments: Arguments, results: list[Any]) -> list[Any]:
    """The CPU may keep a half input's statistics in half precision, and keeps none in eval mode."""
    is_half = results[0].dtype in (torch.float16, torch.bfloat16)
    return results[:1] if is_half or arguments.get("training") is False else results[:3]


def _loss(arguments: Arguments, results: list[Any]) -> list[Any]:
    return results if arguments["reduction"] else results[:1]


def _unique(arguments: Arguments, results: list[Any]) -> list[Any]:
    asked = [True, arguments["return_inverse"], arguments.get("return_counts")]
    values, inverse, counts = (r if a else None for r, a in zip([*results, None], asked))  # noqa: B905
    if arguments.get("sorted") is False and "dim" not in arguments:
        order = results[0].argsort()
        inverse = None if inverse is None else results[0][inverse]
        values, counts = results[0][order], None if counts is None else counts[order]
    return [values, inverse, counts]


def _product(left: Tensor, scales: Tensor, right: Tensor) -> Tensor:
    count = scales.size(-1)
    return (left[..., :count] * scales.unsqueeze(-2)) @ right[..., :count, :]


def _svd(arguments: Arguments, results: list[Any]) -> list[Any]:
    return [_product(*results) if arguments["compute_uv"] else None, results[1]]


def _eigh(arguments: Arguments, results: list[Any]) -> list[Any]:
    values, vectors = results
    return [values, _product(vectors, values, vectors.mH) if arguments["compute_v"] else None]


def _eigenvalues(_: Arguments, results: list[Any]) -> list[Any]:
    return [torch.complex(results[0].real.sort().values, results[0].imag.sort().values)]


def _qr(arguments: Arguments, results: list[Any]) -> list[Any]:
    q, r = results
    return [None if arguments["mode"] == "r" else q @ r, r.mH @ r]


def _each(names: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


_RULES: dict[str, Rule] = {
    **_each("kthvalue median nanmedian mode", _any_tie),
    **_each("sort topk", _any_order_of_ties),
    **_each("max_pool2d_with_indices adaptive_max_pool2d fractional_max_pool2d", _pooling(2)),
    **_each("max_pool3d_with_indices adaptive_max_pool3d fractional_max_pool3d", _pooling(3)),
    **_each("native_layer_norm native_group_norm _weight_norm_interface", _statistics),
    **_each("native_batch_norm _native_batch_norm_legit _batch_norm_with_update", _statistics),
    **_each("nll_loss_forward nll_loss2d_forward", _loss),
    **_each("_unique _unique2 unique_dim unique_consecutive unique_dim_consecutive", _unique),
    **_each("linalg_eig _linalg_eigvals linalg_eigvals", _eigenvalues),
    "_linalg_svd": _svd,
    "_linalg_eigh": _eigh,
    "linalg_qr": _qr,
    # The other results are working space, which only the device's own backward reads.
    **_each("_embedding_bag _embedding_bag_forward_only _ctc_loss _thnn_fused_gru_cell", _only(0)),
    **_each("_linalg_det _linalg_solve_ex linalg_lstsq", _only(0)),
    **_each("_linalg_slogdet _thnn_fused_lstm_cell", _only(0, 1)),
}

# Their results are a device's choice, or depend on working space that is.
DEVICE_SPECIFIC = frozenset(
    {
        "_fused_sdp_choice",
        "_nested_tensor_from_mask_left_aligned",
        "_embedding_bag_backward",
        "_embedding_bag_dense_backward",
        "_embedding_bag_per_sample_weights_backward",
    }
)
