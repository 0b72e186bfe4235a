"""Graph rewrites for the cases in which Inductor would differ from eager mode."""

import operator
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq
from torch.fx.node import map_arg

from ... import compat
from ...compat import OpOverload
from ...ops.ways import DeviceKernel
from ..graphs import is_on_device, tensors_of
from .serving import served

aten = torch.ops.aten


def in_place_form(node: Node) -> OpOverload | None:
    """The in-place form of a scatter whose result is only copied back, as into a key-value cache.

    Tracing has made the scatter functional, which would copy the whole tensor twice.
    """
    op: Any = node.target
    name = compat.base_name_of(op)
    if op.namespace != "aten" or not name.startswith(("index_", "scatter")):
        return None
    target, *others = (
        each for each in compat.tree_leaves((node.args, node.kwargs)) if isinstance(each, Node)
    )
    copies = [each for each in node.users if each.target is aten.copy_.default]
    if target.op != "placeholder" or [each.args for each in copies] != [(target, node)]:
        return None
    old, new = tensors_of(target)[0], tensors_of(node)[0]
    readers = [each for each in target.users if each not in (node, *copies) and tensors_of(each)]
    results = [each for each in node.graph.output_node().all_input_nodes if each not in copies]
    if (
        any(each > node for each in readers)
        or _share_memory(old, [*readers, *others])
        or _share_memory(new, results)
        or not statically_known_true(sym_eq(old.stride(), new.stride()))
    ):
        return None
    return getattr(getattr(aten, f"{name}_", None), compat.overload_name_of(op), None)


def _share_memory(tensor: Tensor, nodes: list[Node]) -> bool:
    others = (each for node in nodes for each in tensors_of(node) if each.layout == torch.strided)
    return any(each.untyped_storage() is tensor.untyped_storage() for each in others)


def store_the_bases_of_results(graph: Graph) -> None:
    """Store the base of each returned view. Recomputed for each view, it would not be shared."""

    def is_view(node: Node) -> bool:
        if node.target is operator.getitem:
            return is_view(node.all_input_nodes[0])
        return isinstance(node.target, OpOverload) and node.target.is_view

    for node in filter(is_view, graph.output_node().all_input_nodes):
        while is_view(node):
            node = node.all_input_nodes[0]
        if node.op == "call_function" and is_on_device(node):
            node.meta["inductor_realize_to_strides"] = True


def keep_the_owners_product(graph: Graph) -> None:
    """Undo Inductor's rewrite of `a @ b + c` to addmm, if only mm has a hand-written kernel."""
    for node in graph.find_nodes(op="call_function", target=aten.addmm.default):
        args: Any = map_arg(node.args, lambda each: each.meta["val"])
        whole, product = served(node.target, args, {}), served(aten.mm.default, args[1:], {})
        is_passed_over = product and isinstance(product.way, DeviceKernel)
        if (
            is_on_device(node)
            and is_passed_over
            and whole
            and whole.is_generated
            and not node.kwargs
        ):
            with graph.inserting_before(node):
                mm = graph.call_function(aten.mm.default, node.args[1:])
            mm.meta["val"] = node.meta["val"].new_empty(node.meta["val"].shape)
            node.target, node.args = aten.add.Tensor, (mm, node.args[0])
