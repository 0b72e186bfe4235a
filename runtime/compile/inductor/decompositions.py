"""Which operators Inductor may split on the device. See Note [Fusion follows the ways]."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ... import compat
from ...compat import OpOverload
from ...ops.signature import Arguments
from ...ops.ways import Decomposition, DeviceKernel, Formula
from .launching import can_print
from .loops import is_long
from .serving import served, touches_device
from .stand_ins import FROM_THE_START

aten = torch.ops.aten

# These operators decompose into maps and reductions, which fuse with their neighbours. Any other
# generated kernel, such as pooling or a scatter, is faster than its decomposition.
_WORTH_SPLITTING = {
    name
    for names in (
        "_softmax _softmax_backward_data _log_softmax _log_softmax_backward_data _safe_softmax",
        "native_layer_norm native_layer_norm_backward _fused_rms_norm _fused_rms_norm_backward",
        "native_group_norm native_group_norm_backward native_batch_norm native_batch_norm_backward",
        "_native_batch_norm_legit _native_batch_norm_legit_functional",
        "_native_batch_norm_legit_no_training mse_loss mse_loss_backward",
        "all amax amin var var_mean pow arange cat flip tril triu rsub",
    )
    for name in names.split()
}


def guard_decompositions() -> None:
    """Wrap each decomposition, so that it returns NotImplemented where the device keeps the call.

    Inductor has one table for all devices, and skips a decomposition that returns NotImplemented.
    """
    # Inductor refuses to call an operator that has a decomposition and no lowering.
    own = {op: split for op, split in _own_decompositions().items() if op in compat.lowerings}
    for table in (compat.inductor_decompositions_with_random(), compat.inductor_decompositions):
        for op in {*table, *own}:
            if isinstance(op, OpOverload):
                table[op] = _guarded(op, table.get(op), own.get(op))


def _guarded(
    op: OpOverload, usual: Callable[..., Any] | None, own: Callable[..., Any] | None
) -> Callable[..., Any]:
    def decompose(*args: Any, **kwargs: Any) -> Any:
        chosen = usual
        if touches_device(args, kwargs):
            chosen = (own or usual) if _may_split(op, args, kwargs) else FROM_THE_START.get(op)
        return chosen(*args, **kwargs) if chosen else NotImplemented

    return decompose


def _may_split(op: OpOverload, args: Any, kwargs: Any) -> bool:
    call = served(op, args, kwargs)
    if call is None or op.is_view or isinstance(call.way, Decomposition):
        return True
    name = compat.base_name_of(op)
    # Once dropout is decomposed, backward can recompute the mask from a seed.
    if name == "native_dropout":
        return call.way is not None and not isinstance(call.way, DeviceKernel)
    is_launcher = call.is_generated and not isinstance(call.way, Formula)
    is_worth_it = name in _WORTH_SPLITTING and not is_long(_line_length(name, call.arguments))
    return is_launcher and is_worth_it and can_print("float32")


def _line_length(name: str, arguments: Arguments) -> Any:
    """The reduced length in batch norm or softmax, and 1 for any other operator.

    A long reduction is not fused, so each step of its decomposition would be a call of its own.
    """
    x = next(iter(arguments.values()))
    if "batch_norm" in name and (arguments.get("training") or arguments.get("train")):
        return x.numel() // torch.sym_max(x.size(1), 1)
    return x.size(arguments["dim"]) if "softmax" in name and x.dim() else 1


def _own_decompositions() -> dict[OpOverload, Callable[..., Any]]:
    lists = [
        op
        for op in compat.lowerings
        if isinstance(op, OpOverload)
        and op.name().startswith("aten::_foreach_")
        and not (compat.schema_of(op).is_mutable or op is aten._foreach_copy.default)
    ]
    return {
        **{op: _tensor_by_tensor(op) for op in lists},
        aten.isinf.default: lambda x: (
            x.abs() == torch.inf if x.is_floating_point() else NotImplemented
        ),
        aten.pow.Tensor_Scalar: _power,
        torch.ops.prims.fma.default: lambda a, b, c: a * b + c,
        aten.var.correction: lambda *args, **kwargs: _variance_and_mean(*args, **kwargs)[0],
        aten.var_mean.correction: _variance_and_mean,
    }


def _tensor_by_tensor(op: OpOverload) -> Callable[..., Any]:
    key = compat.parse_key("CompositeExplicitAutograd")
    return lambda *args, **kwargs: compat.keyed_call_of(op)(key, *args, **kwargs)


_SIMPLE_POWERS: dict[float, Callable[[Tensor], Tensor]] = {
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    1: torch.clone,
    0.5: torch.sqrt,
    -0.5: torch.rsqrt,
    -1: torch.reciprocal,
}


def _power(x: Tensor, exponent: Any) -> Any:
    if not (x.is_floating_point() and type(exponent) in (int, float)):
        return NotImplemented
    if exponent in _SIMPLE_POWERS:
        return _SIMPLE_POWERS[exponent](_widened(x)).to(x.dtype)
    if abs(exponent) > torch.finfo(x.dtype).max:
        return NotImplemented
    return torch.pow(x, x.new_full((), exponent))


def _variance_and_mean(
    x: Tensor, dim: Any = None, *, correction: Any = None, keepdim: bool = False
) -> tuple[Tensor, Tensor]:
    """Two passes, as in eager mode. The distances from a first mean correct its rounding."""
    wide = _widened(x)
    center = wide.mean(dim, keepdim=True)
    distance = wide - center
    offset = distance.mean(dim, keepdim=keepdim)
    squares = (distance * distance).sum(dim, keepdim=keepdim)
    count = x.numel() // torch.sym_max(center.numel(), 1)
    spread = torch.where(squares.isinf(), squares, (squares - offset * offset * count).clamp(min=0))
    variance = spread / torch.sym_max(count - (1 if correction is None else correction), 0)
    center = center.view(offset.shape)
    mean = torch.where(offset.isfinite(), center + offset, center)
    return variance.to(x.dtype), mean.to(x.dtype)


def _widened(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))
