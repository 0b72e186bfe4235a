"""Which of the device's own collectives serves each method of a process group.

Each route takes the method's arguments. It returns the tensors that it has written, or None to
leave the call to Gloo. Invalid arguments are left to Gloo too, which raises the error.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from .collectives import Transport, can_serve

Written = list[Tensor] | None


def _reduction(options: Any) -> str | None:
    """The name of the reduction. None for PREMUL_SUM, whose factor a name cannot carry."""
    name = options.reduceOp.op.name.lower() if options else "sum"
    return None if name == "premul_sum" else name


def _only(items: Any) -> Any:
    return items[0] if isinstance(items, list | tuple) and len(items) == 1 else None


def _fits(whole: Tensor, part: Tensor, count: int) -> bool:
    return (whole.numel(), whole.dtype) == (part.numel() * count, part.dtype)


def _are_parts(parts: Any, like: Any, count: int) -> bool:
    return len(parts) == count and all(
        (t.shape, t.dtype) == (like.shape, like.dtype) for t in parts
    )


def _all_reduce(own: Transport, size: int, tensors: Any, opts: Any = None) -> Written:
    tensor, op = _only(tensors), _reduction(opts)
    is_served = op and can_serve("all_reduce", tensor) and own.run("all_reduce", [tensor], op)
    return [tensor] if is_served else None


def _broadcast(own: Transport, size: int, tensors: Any, opts: Any = None) -> Written:
    tensor, root = _only(tensors), opts.rootRank if opts else 0
    fits = 0 <= root < size and can_serve("broadcast", tensor)
    return [tensor] if fits and own.run("broadcast", [tensor], root) else None


def _all_gather(own: Transport, size: int, output: Any, input: Any, opts: Any = None) -> Written:
    fits = can_serve("all_gather", output, input) and _fits(output, input, size)
    return [output] if fits and own.run("all_gather", [output, input]) else None


def _all_gather_list(
    own: Transport, size: int, outputs: Any, inputs: Any, opts: Any = None
) -> Written:
    parts, input = _only(outputs) or [None], _only(inputs)
    if not (can_serve("all_gather", input, *parts) and _are_parts(parts, input, size)):
        return None
    stacked = input.new_empty(size, *input.shape)
    if not own.run("all_gather", [stacked, input]):
        return None
    for part, values in zip(parts, stacked, strict=True):
        part.data.copy_(values)
    return list(parts)


def _reduce_scatter(
    own: Transport, size: int, output: Any, input: Any, opts: Any = None
) -> Written:
    op = _reduction(opts)
    fits = can_serve("reduce_scatter", output, input) and _fits(input, output, size)
    return [output] if op and fits and own.run("reduce_scatter", [output, input], op) else None


def _reduce_scatter_list(
    own: Transport, size: int, outputs: Any, inputs: Any, opts: Any = None
) -> Written:
    output, parts = _only(outputs), _only(inputs) or [None]
    if not (can_serve("reduce_scatter", output, *parts) and _are_parts(parts, output, size)):
        return None
    stacked = output.new_empty(size, *output.shape)
    for row, part in zip(stacked, parts, strict=True):
        row.copy_(part)
    return _reduce_scatter(own, size, output, stacked, opts)


def _all_to_all(
    own: Transport,
    size: int,
    output: Any,
    input: Any,
    output_split_sizes: Any,
    input_split_sizes: Any,
    opts: Any = None,
) -> Written:
    if output_split_sizes or input_split_sizes or not can_serve("all_to_all", output, input):
        return None
    fits = _fits(output, input, 1) and input.dim() > 0 and len(input) % size == 0
    return [output] if fits and own.run("all_to_all", [output, input]) else None


def _of_one_pair(route: Callable[..., Written]) -> Callable[..., Written]:
    """Functional collectives call the coalesced methods, with one tensor in each list."""

    def coalesced(
        own: Transport, size: int, outputs: Any, inputs: Any, opts: Any = None
    ) -> Written:
        return route(own, size, _only(outputs), _only(inputs), opts)

    return coalesced


ROUTES: dict[str, Callable[..., Written]] = {
    **dict.fromkeys(("allreduce", "allreduce_coalesced"), _all_reduce),
    "broadcast": _broadcast,
    "allgather": _all_gather_list,
    **dict.fromkeys(("all_gather_single", "_allgather_base"), _all_gather),
    **dict.fromkeys(
        ("all_gather_single_coalesced", "allgather_into_tensor_coalesced"),
        _of_one_pair(_all_gather),
    ),
    "reduce_scatter": _reduce_scatter_list,
    **dict.fromkeys(("reduce_scatter_single", "_reduce_scatter_base"), _reduce_scatter),
    **dict.fromkeys(
        ("reduce_scatter_single_coalesced", "reduce_scatter_tensor_coalesced"),
        _of_one_pair(_reduce_scatter),
    ),
    **dict.fromkeys(("all_to_all_single", "alltoall_base"), _all_to_all),
}


def serve(own: Transport, size: int, method: str, args: tuple[Any, ...], kwargs: Any) -> Written:
    # Some methods also have overloads that take a reduction or a root in place of options.
    has_short_form = any(isinstance(each, int | dist.ReduceOp) for each in args)
    if method not in ROUTES or has_short_form or kwargs.keys() - {"opts"}:
        return None
    with torch.no_grad():
        return ROUTES[method](own, size, *args, **kwargs)
