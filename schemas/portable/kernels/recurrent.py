"""The pointwise half of LSTM and GRU cells."""

import torch
from torch import Tensor

from ...launching import RUN, Kernel
from ._geometry import ceil_div
from ._working import packed

_LSTM = Kernel("recurrent.lstm")
_LSTM_BACKWARD = Kernel("recurrent.lstm_backward")
_GRU = Kernel("recurrent.gru")
_GRU_BACKWARD = Kernel("recurrent.gru_backward")


def lstm_cell(
    input_gates: Tensor,
    hidden_gates: Tensor,
    cell: Tensor,
    input_bias: Tensor | None,
    hidden_bias: Tensor | None,
    *,
    out: tuple[Tensor, ...],
) -> None:
    biases = _or_zeros(input_gates, input_gates.shape[1:], input_bias, hidden_bias)
    _launch(_LSTM, cell, *out, input_gates, hidden_gates, cell, *biases)


def lstm_cell_backward(
    grad_hidden: Tensor | None,
    grad_cell: Tensor | None,
    cell: Tensor,
    new_cell: Tensor,
    workspace: Tensor,
    has_bias: bool,
    *,
    out: tuple[Tensor, ...],
) -> None:
    grads = _or_zeros(cell, cell.shape, grad_hidden, grad_cell)
    _launch(_LSTM_BACKWARD, cell, *out[:2], *grads, cell, new_cell, workspace)
    if has_bias:
        torch.sum(out[0], 0, out=out[2])


def gru_cell(
    input_gates: Tensor,
    hidden_gates: Tensor,
    hidden: Tensor,
    input_bias: Tensor | None,
    hidden_bias: Tensor | None,
    *,
    out: tuple[Tensor, ...],
) -> None:
    biases = _or_zeros(input_gates, input_gates.shape[1:], input_bias, hidden_bias)
    _launch(_GRU, hidden, *out, input_gates, hidden_gates, hidden, *biases)


def gru_cell_backward(
    grad: Tensor, workspace: Tensor, has_bias: bool, *, out: tuple[Tensor, ...]
) -> None:
    _launch(_GRU_BACKWARD, grad, *out[:3], grad, workspace)
    if has_bias:
        torch.sum(out[0], 0, out=out[3])
        torch.sum(out[1], 0, out=out[4])


def _or_zeros(like: Tensor, shape: torch.Size, *tensors: Tensor | None) -> list[Tensor]:
    return [like.new_zeros(shape) if each is None else packed(each, like.dtype) for each in tensors]


def _launch(kernel: Kernel, state: Tensor, *tensors: Tensor) -> None:
    batch, width = state.shape
    runs = ceil_div(width, RUN)
    kernel(batch * runs, *tensors, width, runs)
