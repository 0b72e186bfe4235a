"""Embeddings, the fast paths of transformers, and recurrent cells."""

from typing import TypeAlias

import torch
from torch import Tensor

from ._common import empty, require, require_shape
from .normalization import layer_norm, require_mask

_Results: TypeAlias = tuple[Tensor | None, ...]

_SUM, _MEAN, _MAX = range(3)


def embedding(
    weight: Tensor, indices: Tensor, padding_idx: int, scale_grad_by_freq: bool, sparse: bool
) -> Tensor:
    require(weight.dim() == 2, "'weight' must be 2-D")
    _require_indices("indices", indices)
    return empty((*indices.shape, weight.shape[1]), weight.dtype)


def embedding_backward(
    grad: Tensor, indices: Tensor, num_weights: int, padding_idx: int, scale_grad_by_freq: bool
) -> Tensor:
    _require_indices("indices", indices)
    width = grad.size(-1)
    require(
        grad.numel() == indices.numel() * width,
        f"Expected a row of grad_output for each of {indices.numel()} indices, "
        f"but got shape {list(grad.shape)}",
    )
    return empty((num_weights, width), grad.dtype)


def check_embedding_renorm(weight: Tensor, indices: Tensor, *options: float) -> None:
    _require_rank(2, weight=weight)
    _require_indices("indices", indices)


def embedding_bag(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Tensor | None,
    include_last_offset: bool,
    padding_idx: int,
) -> _Results:
    """The bags, each index's bag, each bag's size, and the rows that gave the maxima.

    The last three have the shapes that FakeTensor predicts for an accelerator, not the CPU's.
    """
    require(
        (weight.dim(), indices.dim(), offsets.dim()) == (2, 1, 1),
        "weight has to be a 2D Tensor, and indices and offsets 1D Tensors",
    )
    index_dtype = torch.promote_types(indices.dtype, offsets.dtype)
    _require_indices("indices and offsets", empty((), index_dtype))
    require(mode in (_SUM, _MEAN, _MAX), "`mode` must be sum, mean, or max.")
    count = len(offsets) - include_last_offset
    require(count >= 0, "include_last_offset: number of offsets should be at least 1")
    require(
        per_sample_weights is None or (mode == _SUM and per_sample_weights.shape == indices.shape),
        "per_sample_weights needs mode='sum' and one weight for each index",
    )
    bags = empty((count, weight.shape[1]), weight.dtype)
    shapes = (indices.shape, offsets.shape, bags.shape if mode == _MAX else (0,))
    return (bags, *(empty(shape, index_dtype) for shape in shapes))


def sparse_bag_gradient(
    grad: Tensor,
    indices: Tensor,
    offsets: Tensor,
    bag_of: Tensor,
    sizes: Tensor,
    winners: Tensor,
    num_weights: int,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Tensor | None,
    padding_idx: int,
) -> Tensor | None:
    if not sparse:
        return None
    options = (num_weights, scale_grad_by_freq, mode, per_sample_weights, padding_idx)
    backward = torch.ops.aten._embedding_bag_sparse_backward
    gradient: Tensor = backward(grad, indices, offsets, bag_of, sizes, *options)
    return gradient


def check_embedding_bag_backward(
    grad: Tensor, indices: Tensor, offsets: Tensor, *others: object
) -> None:
    _require_rank(2, grad=grad)
    _require_rank(1, indices=indices)
    _require_indices("indices", empty((), torch.promote_types(indices.dtype, offsets.dtype)))


def per_sample_weights_backward(
    grad: Tensor,
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    bag_of: Tensor,
    mode: int,
    padding_idx: int,
) -> Tensor:
    require(mode == _SUM, "per_sample_weights only supported for mode='sum'")
    check_embedding_bag_backward(grad, indices, offsets)
    _require_rank(2, weight=weight)
    require_shape("grad", grad, (len(grad), weight.shape[1]))
    return empty(indices.shape, grad.dtype)


def split_heads(qkv: Tensor, bias: Tensor, heads: int) -> _Results:
    require(
        qkv.dim() == 3 and heads > 0 and qkv.shape[2] % (3 * heads) == 0,
        f"Expected qkv of shape [batch, length, 3 * {heads} heads * width], "
        f"but got {list(qkv.shape)}",
    )
    batch, length, width = qkv.shape
    require_shape("qkv_bias", bias, [width])
    return (empty((batch, heads, length, width // (3 * heads)), qkv.dtype),) * 3


def multi_head_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    width: int,
    heads: int,
    qkv_weight: Tensor,
    qkv_bias: Tensor,
    proj_weight: Tensor,
    proj_bias: Tensor,
    mask: Tensor | None,
    need_weights: bool,
    average_weights: bool,
    mask_type: int | None,
) -> tuple[Tensor, Tensor | None]:
    require(
        query.shape[2:] == (width,) and query.shape == key.shape == value.shape,
        f"Expected query, key and value of one shape [batch, length, {width}], but got "
        f"{list(query.shape)}, {list(key.shape)} and {list(value.shape)}",
    )
    require(heads > 0 and width % heads == 0, "`embed_dim` must divide evenly by `num_heads`")
    require_shape("qkv_weight", qkv_weight, (3 * width, width))
    require_shape("qkv_bias", qkv_bias, [3 * width])
    batch, length, _ = query.shape
    scores = (batch, heads, length, length)
    if mask is not None:
        require_mask(mask, mask_type, scores)
    weights = empty((batch, length, length) if average_weights else scores, query.dtype)
    result = _linear(query, proj_weight, proj_bias)
    return result, weights if need_weights and query.numel() else None


def encoder_layer(
    x: Tensor,
    width: int,
    heads: int,
    qkv_weight: Tensor,
    qkv_bias: Tensor,
    proj_weight: Tensor,
    proj_bias: Tensor,
    use_gelu: bool,
    norm_first: bool,
    eps: float,
    norm_weight_1: Tensor,
    norm_bias_1: Tensor,
    norm_weight_2: Tensor,
    norm_bias_2: Tensor,
    ffn_weight_1: Tensor,
    ffn_bias_1: Tensor,
    ffn_weight_2: Tensor,
    ffn_bias_2: Tensor,
    mask: Tensor | None,
    mask_type: int | None,
) -> Tensor:
    if x.numel() == 0:
        return x
    options = (qkv_weight, qkv_bias, proj_weight, proj_bias, mask, False, False, mask_type)
    attended, _ = multi_head_attention(x, x, x, width, heads, *options)
    fed = _linear(_linear(x, ffn_weight_1, ffn_bias_1), ffn_weight_2, ffn_bias_2)
    layer_norm(attended, [width], norm_weight_1, norm_bias_1, eps)
    layer_norm(fed, [width], norm_weight_2, norm_bias_2, eps)
    return x


def lstm_cell(
    input_gates: Tensor, hidden_gates: Tensor, cell: Tensor, *biases: Tensor | None
) -> _Results:
    _require_gates(4, cell, input_gates, hidden_gates, *biases)
    return cell, cell, input_gates


def lstm_cell_backward(
    grad_hidden: Tensor | None,
    grad_cell: Tensor | None,
    cell: Tensor,
    new_cell: Tensor,
    workspace: Tensor,
    has_bias: bool,
) -> _Results:
    if grad_hidden is None and grad_cell is None:
        return None, None, None
    for name, state in (("grad_hy", grad_hidden), ("grad_cy", grad_cell), ("cy", new_cell)):
        require_shape(name, state, cell.shape)
    require_shape("workspace", workspace, _gates_shape(4, cell))
    return workspace, cell, empty(workspace.shape[1:], workspace.dtype) if has_bias else None


def gru_cell(
    input_gates: Tensor, hidden_gates: Tensor, hidden: Tensor, *biases: Tensor | None
) -> _Results:
    _require_gates(3, hidden, input_gates, hidden_gates, *biases)
    return hidden, empty(_gates_shape(5, hidden), hidden.dtype)


def gru_cell_backward(grad: Tensor, workspace: Tensor, has_bias: bool) -> _Results:
    require_shape("workspace", workspace, _gates_shape(5, grad))
    gates = empty(_gates_shape(3, grad), grad.dtype)
    bias = empty(gates.shape[1:], grad.dtype) if has_bias else None
    return gates, gates, grad, bias, bias


def _require_indices(name: str, indices: Tensor) -> None:
    require(
        indices.dtype in (torch.int32, torch.int64),
        f"Expected {name} of dtype int32 or int64, but got {indices.dtype}",
    )


def _require_rank(rank: int, **tensors: Tensor) -> None:
    for name, tensor in tensors.items():
        require(
            tensor.dim() == rank,
            f"Expected a {rank}-dimensional {name}, but got {tensor.dim()} dimensions",
        )


def _linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    _require_rank(2, weight=weight)
    require_shape("a weight", weight, (len(weight), x.shape[-1]))
    require_shape("a bias", bias, [len(weight)])
    return empty((*x.shape[:-1], len(weight)), x.dtype)


def _gates_shape(count: int, state: Tensor) -> tuple[int, int]:
    _require_rank(2, state=state)
    return len(state), count * state.shape[1]


def _require_gates(
    count: int, state: Tensor, input_gates: Tensor, hidden_gates: Tensor, *biases: Tensor | None
) -> None:
    shape = _gates_shape(count, state)
    require_shape("input_gates", input_gates, shape)
    require_shape("hidden_gates", hidden_gates, shape)
    for bias in biases:
        require_shape("a bias", bias, shape[1:])
