"""The pointwise half of LSTM and GRU cells. The workspace carries the gates to the backward."""

import numpy as np

from ._summation import total
from ._types import Array
from .activations import logistic


def lstm_cell(
    input_gates: Array,
    hidden_gates: Array,
    cell: Array,
    input_bias: Array | None,
    hidden_bias: Array | None,
) -> tuple[Array, Array, Array]:
    gates = _biased(input_gates, input_bias) + _biased(hidden_gates, hidden_bias)
    workspace = logistic(gates)
    admit, keep, candidate, emit = _split(workspace, 4)
    np.tanh(_split(gates, 4)[2], out=candidate)
    new_cell = keep * cell + admit * candidate
    return emit * np.tanh(new_cell), new_cell, workspace


def lstm_cell_backward(
    grad_hidden: Array | None,
    grad_cell: Array | None,
    cell: Array,
    new_cell: Array,
    workspace: Array,
    has_bias: bool,
) -> tuple[Array, Array, Array | None]:
    if grad_hidden is None:
        grad_hidden = np.zeros_like(cell)
    admit, keep, candidate, emit = _split(workspace, 4)
    squashed = np.tanh(new_cell)
    by_cell = grad_hidden * emit * (1 - squashed * squashed)
    if grad_cell is not None:
        by_cell += grad_cell
    grad_gates = np.hstack(
        [
            by_cell * candidate * admit * (1 - admit),
            by_cell * cell * keep * (1 - keep),
            by_cell * admit * (1 - candidate * candidate),
            grad_hidden * squashed * emit * (1 - emit),
        ]
    )
    return grad_gates, by_cell * keep, total(grad_gates, (0,)) if has_bias else None


def gru_cell(
    input_gates: Array,
    hidden_gates: Array,
    hidden: Array,
    input_bias: Array | None,
    hidden_bias: Array | None,
) -> tuple[Array, Array]:
    from_input = _split(_biased(input_gates, input_bias), 3)
    from_hidden = _split(_biased(hidden_gates, hidden_bias), 3)
    reset, keep = logistic(from_input[:2] + from_hidden[:2])
    candidate = np.tanh(from_input[2] + reset * from_hidden[2])
    workspace = np.hstack([reset, keep, candidate, hidden, from_hidden[2]])
    return candidate + keep * (hidden - candidate), workspace


def gru_cell_backward(
    grad: Array, workspace: Array, has_bias: bool
) -> tuple[Array, Array, Array, Array | None, Array | None]:
    reset, keep, candidate, hidden, recalled = _split(workspace, 5)
    grad_candidate = grad * (1 - keep) * (1 - candidate * candidate)
    grad_reset = grad_candidate * recalled * reset * (1 - reset)
    grad_keep = grad * (hidden - candidate) * keep * (1 - keep)
    to_input = np.hstack([grad_reset, grad_keep, grad_candidate])
    to_hidden = np.hstack([grad_reset, grad_keep, grad_candidate * reset])
    if not has_bias:
        return to_input, to_hidden, grad * keep, None, None
    return to_input, to_hidden, grad * keep, total(to_input, (0,)), total(to_hidden, (0,))


def _biased(gates: Array, bias: Array | None) -> Array:
    return gates if bias is None else gates + bias


def _split(gates: Array, count: int) -> Array:
    """View (batch, count * width) as (count, batch, width)."""
    return gates.reshape(len(gates), count, gates.shape[1] // count).swapaxes(0, 1)
