"""Casts, reductions and concatenation as Inductor's loops."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import sympy
import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import optimization_hint, statically_known_true

from ... import compat
from ...compat import OpOverload, ops
from ...kernels.declaration import BUFFER_COUNTS
from ...ops.signature import Arguments
from ..graphs import is_on_device, tensors_of

aten = torch.ops.aten

CAST = "cast"
_REDUCTIONS = {
    **dict.fromkeys(("sum", "mean", "any"), "sum"),
    "prod": "prod",
    **dict.fromkeys(("amax", "max"), "max"),
    **dict.fromkeys(("amin", "min"), "min"),
}
# In a fused kernel, one work item reduces a whole line of elements. A longer line is left to the
# eager operator, which shares it among several work items.
_LONGEST_LINE = 1 << 16
MOST_BUFFERS = max(BUFFER_COUNTS) // 2
"""Fusion stops at this many buffers, to leave room among a kernel's arguments for numbers."""


def call(function: str, dtype: torch.dtype, *values: Any) -> Any:
    """A call of `function` that Inductor treats as opaque, and passes on to `Body`."""
    return ops.inline_asm_elementwise(*values, asm=function, dtype=dtype)


def as_call(op: OpOverload) -> Callable[..., Any]:
    """A lowering that calls `op`. Inductor's lowering of `op` for other devices is unchanged."""
    return compat.fallback_handler(op, add_to_fallback_set=False)


def cast(x: Any, dtype: torch.dtype) -> Any:
    """Unlike Inductor's own cast, this one rounds to a half dtype, as eager mode does."""
    load = x.make_loader()
    return pointwise(x.get_device(), dtype, x.get_size(), lambda at: call(CAST, dtype, load(at)))


def pointwise(
    device: torch.device, dtype: torch.dtype, sizes: Sequence[Any], element: Callable[[Any], Any]
) -> Any:
    return compat.Pointwise.create(device=device, dtype=dtype, inner_fn=element, ranges=[*sizes])


def host_scalar(scalar: Any) -> Any:
    """Store a CPU scalar in a buffer, from which the fused kernel gets it by value."""
    sources = (each for each in compat.V.graph.current_node.all_input_nodes if tensors_of(each))
    steps = (step for each in sources if not is_on_device(each) for step in each.all_input_nodes)
    # Inductor inlines a loop that reads no memory even after `realize`. That suits a plain
    # constant. A scalar that is computed from other CPU tensors needs a real call to keep it on the
    # CPU.
    if not scalar.get_read_names() and any(map(tensors_of, steps)):
        return as_call(aten.clone.default)(scalar)
    scalar.realize()
    return scalar


def limit_reads(operands: Sequence[Any]) -> None:
    """A kernel takes only so many buffers, so operands that read many are stored first."""
    if sum(len(each.get_read_names()) for each in operands) > MOST_BUFFERS:
        for each in operands:
            each.realize()


def cat(operands: Sequence[Any], dim: int = 0) -> Any:
    limit_reads(operands)
    return compat.lowerings[aten.cat.default](operands, dim)


def is_long(length: Any) -> bool:
    return optimization_hint(length) > _LONGEST_LINE


def reduction(op: OpOverload, arguments: Arguments, result: Tensor) -> Callable[..., Any] | None:
    """The lowering of a call, if it is a reduction that a fused kernel should take."""
    name = compat.base_name_of(op)
    if name not in _REDUCTIONS or len(compat.schema_of(op).returns) > 1 or "other" in arguments:
        return None
    x = next(iter(arguments.values()))
    named = arguments.get("dim", arguments.get("dims"))
    if x.is_cpu or x.dim() == 0 or x.dtype == torch.uint64 or (name, named) == ("any", []):
        return None
    listed = [named] if isinstance(named, int) else named or range(x.dim())
    dims = sorted(each % x.dim() for each in listed)
    length = x.numel() // result.numel()
    if statically_known_true(length == 1) or is_long(length):
        return None
    terms = torch.bool if name == "any" else result.dtype
    if name == "mean":
        terms = torch.promote_types(terms, torch.float32)
    keeps_dims = result.dim() == x.dim()
    return functools.partial(_reduce, name, dims, keeps_dims, terms, result.dtype)


def _reduce(
    name: str,
    dims: list[int],
    keeps_dims: bool,
    terms: torch.dtype,
    dtype: torch.dtype,
    x: Any,
    /,
    *_: Any,
    **__: Any,
) -> Any:
    """Replaces Inductor's lowering, which reads a GPU's properties to split the reduction."""
    sizes, load = x.get_size(), x.make_loader()
    reduced = [sizes[dim] for dim in dims]
    kept = [dim for dim in range(len(sizes)) if keeps_dims or dim not in dims]

    def term(outer: Sequence[Any], inner: Sequence[Any]) -> Any:
        at = dict(zip([*kept, *dims], [*outer, *inner], strict=True))
        return call(CAST, terms, load([at[dim] for dim in range(len(sizes))]))

    totals = compat.TensorBox.create(
        compat.Reduction(
            device=x.get_device(),
            dtype=terms,
            inner_fn=term,
            ranges=[sympy.S.One if dim in dims else sizes[dim] for dim in kept],
            reduction_ranges=reduced,
            reduction_type=_REDUCTIONS[name],
            src_dtype=terms,
            reduction_hint=compat.ReductionHint.DEFAULT,
        )
    )
    totals.realize()
    if name != "mean":
        return totals if terms == dtype else cast(totals, dtype)
    total = totals.make_loader()

    def mean(at: Sequence[Any]) -> Any:
        return call(CAST, dtype, ops.truediv(total(at), ops.index_expr(sympy.prod(reduced), terms)))

    return pointwise(x.get_device(), dtype, totals.get_size(), mean)
