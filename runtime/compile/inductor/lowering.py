"""Which nodes of a graph become loops, and which stay calls. See Note [Fusion follows the ways]."""

import functools
from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.fx.node import map_arg

from ... import compat
from ...compat import OpOverload
from ...config import config
from ...dtypes import IN_KERNELS, name_of
from ...ops.signature import tensors_in
from ...ops.ways import Formula
from ..graphs import is_on_device, tensors_of
from . import loops
from .formulas import fits, formula_loop
from .launching import can_fuse, can_print
from .repairs import in_place_form, keep_the_owners_product, store_the_bases_of_results
from .serving import served
from .stand_ins import STAND_INS

aten, prims = torch.ops.aten, torch.ops.prims

REAL = "real"
"""A key in the `meta` of a graph's output node: the widest floating dtype of its kernels."""
_LOWERING = "lowering"
_MOST_JOINED = 3

# Inductor's own lowerings of these operators only move elements. The value is the position of the
# argument that holds a fill value, if there is one.
_MOVES = {
    **dict.fromkeys(
        name
        for names in (
            "alias as_strided as_strided_scatter clone copy copy_ diagonal diagonal_scatter",
            "embedding expand gather index lift_fresh_copy permute reshape select",
            "select_scatter slice slice_scatter split split_with_sizes squeeze unfold unsqueeze",
            "view _unsafe_view broadcast_in_dim rev iota cat _unsafe_index",
        )
        for name in names.split()
    ),
    "constant_pad_nd": 2,
    "full": 1,
    "scalar_tensor": 0,
}


def choose_lowerings(graph: Graph) -> None:
    keep_the_owners_product(graph)
    store_the_bases_of_results(graph)
    nodes = list(filter(_computes_on_device, graph.nodes))
    real = graph.output_node().meta[REAL] = _real_of(nodes)
    # A kernel has one `Real`, in which the functions of all its formulas compute.
    dtypes = [
        dtype
        for dtype in (getattr(torch, name) for name in IN_KERNELS if can_fuse())
        if not dtype.is_floating_point or (dtype == torch.float64) == (real == "float64")
    ]
    for node in nodes:
        op: Any = node.target
        args, kwargs = map_arg((node.args, node.kwargs), lambda each: each.meta.get("val"))
        if _draws_in_a_loop(op, args, kwargs):
            continue
        is_plain = bool(tensors_of(node)) and _is_plain(node, dtypes)
        if is_plain and (lowering := _own_lowering(node, args, kwargs)):
            _lower_with(node, lowering)
        elif is_plain and _only_moves(node, args, kwargs):
            # Inductor resolves a device with no index only for the device types that it knows.
            if "device" in node.kwargs:
                node.update_kwarg("device", tensors_of(node)[0].device)
            if op is aten.full.default:
                node.update_kwarg("dtype", tensors_of(node)[0].dtype)
            if op is aten.cat.default:
                _lower_with(node, loops.cat)
        elif in_place := in_place_form(node):
            _lower_with(node, functools.partial(_write, in_place))
        else:
            _keep_as_a_call(node)
    # Inductor recomputes a changed node's fake result, and fails to compare it with a sparse one.
    for node in nodes:
        if _LOWERING in node.meta and any(each.is_sparse for each in tensors_of(node)):
            del node.meta["val"]


def _computes_on_device(node: Node) -> bool:
    # Inductor calls collectives anyway, and only its own lowering orders them with their waits.
    if not isinstance(node.target, OpOverload) or node.target.namespace == "_c10d_functional":
        return False
    # Any other node is a size or a number, which Inductor has to track itself.
    computes = bool(tensors_of(node)) or node.target is aten._assert_async.msg
    return computes and any(map(is_on_device, (node, *node.all_input_nodes)))


def _real_of(nodes: list[Node]) -> str:
    results = (each for node in nodes for each in tensors_of(node) if each.is_floating_point())
    is_double = Counter(each.dtype == torch.float64 for each in results if not each.is_cpu)
    return "float64" if is_double[True] > is_double[False] and can_print("float64") else "float32"


def _draws_in_a_loop(op: OpOverload, args: Any, kwargs: Any) -> bool:
    """Whether Inductor's random operator becomes a loop.

    Backward may draw again from the same seed, and must get the same numbers. So the answer must
    not depend on anything else in the graph.
    """
    if op is not compat.inductor_random or not can_print("float32"):
        return False
    call = served(op, (), {"dtype": torch.float32})
    return bool(call and call.is_generated)


def _is_plain(node: Node, dtypes: list[torch.dtype]) -> bool:
    """Whether a loop can read and write all of the node's tensors."""
    results = tensors_of(node)
    device = results[0].device
    tensors = [*results, *(each for source in node.all_input_nodes for each in tensors_of(source))]
    return device.type == config.name and all(
        each.layout == torch.strided
        and not (each.is_neg() or statically_known_true(each.numel() == 0))
        and (each.dtype in dtypes if each.device == device else _is_host_scalar(each))
        for each in tensors
    )


def _is_host_scalar(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dim() == 0 and name_of(tensor.dtype) in IN_KERNELS


def _own_lowering(node: Node, args: Any, kwargs: Any) -> Callable[..., Any] | None:
    op: Any = node.target
    results = tensors_of(node)
    if op is prims.convert_element_type.default:
        return loops.cast
    call = served(op, args, kwargs)
    if call is None or not call.is_generated or compat.schema_of(op).is_mutable:
        return None
    if isinstance(call.way, Formula) and compat.base_name_of(op) not in _MOVES:
        return formula_loop(op, call, results)
    return loops.reduction(op, call.arguments, results[0])


def _only_moves(node: Node, args: Any, kwargs: Any) -> bool:
    op: Any = node.target
    name, result = compat.base_name_of(op), tensors_of(node)[0]
    is_known = op.namespace in ("aten", "prims") and name in _MOVES and op in compat.lowerings
    if not is_known or op is aten.view.dtype or any(each.is_cpu for each in tensors_in(args)):
        return False
    if (call := served(op, args, kwargs)) and not call.is_generated:
        return False
    if name in ("embedding", "gather", "index", "_unsafe_index"):
        return all(each.dtype in (torch.int32, torch.int64) for each in tensors_in(args[1:]))
    # A fused cat tests every operand for every element, which is slow with many operands.
    if name == "cat" and len(args[0]) > _MOST_JOINED:
        return False
    if name == "iota":
        last = kwargs["start"] + kwargs["step"] * (args[0] - 1)
        return all(fits(each, result.dtype, is_size=True) for each in (kwargs["start"], last))
    if (position := _MOVES[name]) is not None:
        # constant_pad_nd passes its fill value as a float, even for an integer tensor.
        numbers = (
            int(n) if type(n) is float and n.is_integer() else n for n in args[position:][:1]
        )
        return all(fits(each, result.dtype) for each in numbers)
    # A move that also casts stays a call, since Inductor's cast differs from eager mode's.
    return all(each.dtype == result.dtype for each in tensors_in(args))


def _keep_as_a_call(node: Node) -> None:
    op: Any = node.target
    op = STAND_INS.get(op, op)
    schema = compat.schema_of(op)
    has_aliases = any(each.alias_info for each in (*schema.arguments, *schema.returns))
    if op.namespace in ("aten", "prims") and schema.returns and not has_aliases:
        # Hide the operator from later passes, which might rewrite it or copy its operands.
        _lower_with(node, loops.as_call(op))
    else:
        node.target = op
        node.meta["should_fallback"] = True


def _write(op: OpOverload, target: Any, /, *args: Any, **kwargs: Any) -> Any:
    # This first realizes the pending loops that still have to read the target's old values.
    compat.V.graph.mark_buffer_mutated(target.get_name())
    same = loops.as_call(op)(target, *args, **kwargs)
    compat.V.graph.never_reuse_buffers.add(same.get_name())
    return target


def _lower_with(node: Node, lowering: Callable[..., Any]) -> None:
    node.meta[_LOWERING] = lowering
    node.target = _on_device(node.target)


class _OnDevice:
    """Stands for an operator, with a lowering of its own: Inductor's table serves all devices."""

    def __init__(self, op: OpOverload) -> None:
        self._op, self.__name__, self.__module__ = op, op.__name__, op.__module__
        compat.lowerings[self] = self._lower

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._op(*args, **kwargs)

    def __str__(self) -> str:
        return str(self._op)

    @staticmethod
    def _lower(*args: Any, **kwargs: Any) -> Any:
        return compat.V.graph.current_node.meta[_LOWERING](*args, **kwargs)


_on_device = functools.cache(_OnDevice)
