"""Operators that the plain CPU fallback cannot serve, for a schema that leaves them out."""

from collections.abc import Callable
from typing import Any

from . import recurrent_cells
from .operator import Operator


def _essential(name: str, arguments: str, function: Callable[..., Any] | None = None) -> Operator:
    qualified = f"aten::{name}"
    return Operator(qualified, tuple(arguments.split()), functional=qualified, function=function)


_GEOMETRY = "stride padding dilation transposed output_padding groups"

ESSENTIAL_OPERATORS = (
    # Their composite kernels only raise, and would be chosen before the fallback.
    _essential("convolution_overrideable", f"input weight bias {_GEOMETRY}"),
    _essential(
        "convolution_backward_overrideable", f"grad_output input weight {_GEOMETRY} output_mask"
    ),
    # Their composites save statistics in a dtype that the CPU's backward refuses for half input.
    _essential("native_layer_norm", "input normalized_shape weight bias eps"),
    _essential("native_group_norm", "input weight bias N C HxW group eps"),
    # Recurrent layers call these on every accelerator, and the CPU has no kernels for them.
    _essential(
        "_thnn_fused_lstm_cell",
        "input_gates hidden_gates cx input_bias hidden_bias",
        recurrent_cells.lstm_cell,
    ),
    _essential(
        "_thnn_fused_lstm_cell_backward_impl",
        "grad_hy grad_cy cx cy workspace has_bias",
        recurrent_cells.lstm_cell_backward,
    ),
    _essential(
        "_thnn_fused_gru_cell",
        "input_gates hidden_gates hx input_bias hidden_bias",
        recurrent_cells.gru_cell,
    ),
    _essential(
        "_thnn_fused_gru_cell_backward",
        "grad_hy workspace has_bias",
        recurrent_cells.gru_cell_backward,
    ),
)
