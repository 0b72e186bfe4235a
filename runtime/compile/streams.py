"""Graphs that name streams.

Such a graph runs entirely on its caller's stream, with a device synchronization before and after
it. That satisfies any ordering that the program asks for. PyTorch's own support for streams cannot
be used: it needs Triton and a GPU to plan backward, and lets a graph free memory that another
stream has yet to read.
"""

from collections.abc import Iterator

import torch
from torch.fx import GraphModule, Node

from .. import compat
from ..device.devices import device_count
from .graphs import is_on_device
from .library import LIBRARY, NAMESPACE

_WAITS = ("streams.wait_", "streams.synchronize_")


def wait_for_devices() -> None:
    for index in range(device_count()):
        torch.accelerator.synchronize(index)


def _record_event(index: int) -> None:
    compat.object_of_graph(index).record()


def _define(name: str, parameters: str, function: object) -> compat.OpOverload:
    LIBRARY.define(f"{name}({parameters}) -> ()")
    LIBRARY.impl(name, function, "CompositeExplicitAutograd")
    torch.library.register_fake(f"{NAMESPACE}::{name}", lambda *_: None, lib=LIBRARY)
    op = compat.lookup_op(f"{NAMESPACE}::{name}")
    torch.fx.has_side_effect(op)
    return op


_NAMED_STREAMS = _define("named_streams", "", lambda: None)
_RECORD_EVENT = _define("record_event", "int index", _record_event)


def take_off_streams(program: GraphModule) -> None:
    """Remove the streams from Dynamo's graph, and leave a marker node for `must_wait`."""
    nodes = list(_nodes(program))
    if not any(map(is_on_device, nodes)):
        return
    named = [
        node for node in nodes if _stream_call(node) or "stream" in node.meta.get("custom", ())
    ]
    for node in named:
        notes = node.meta.get("custom", {})
        node.meta["custom"] = {key: notes[key] for key in notes if key != "stream"}
        if _stream_call(node).startswith(_WAITS):
            node.graph.erase_node(node)
        elif _stream_call(node) == "streams.record_event":
            node.target, node.args = _RECORD_EVENT, node.args[:1]
    if named:
        with program.graph.inserting_before(_first_step(program)):
            program.graph.call_function(_NAMED_STREAMS)
        for module in _modules(program):
            module.recompile()


def must_wait(module: GraphModule) -> bool:
    """Whether the graph used streams. If so, remove its marker and make its copies blocking."""
    marks = module.graph.find_nodes(op="call_function", target=_NAMED_STREAMS)
    for mark in marks:
        module.graph.erase_node(mark)
    for node in _nodes(module) if marks else ():
        if isinstance(node.target, compat.OpOverload):
            names = [each.name for each in compat.schema_of(node.target).arguments]
            if "non_blocking" in node.kwargs:
                node.update_kwarg("non_blocking", False)
            elif "non_blocking" in names[: len(node.args)]:
                node.update_arg(names.index("non_blocking"), False)
    return bool(marks)


def _stream_call(node: Node) -> str:
    name = str(node.target).removesuffix(".default")
    return name if node.op == "call_function" and name.startswith("streams.") else ""


def _first_step(module: GraphModule) -> Node:
    return next(node for node in module.graph.nodes if node.op != "placeholder")


def _modules(module: GraphModule) -> Iterator[GraphModule]:
    return (each for each in module.modules() if isinstance(each, GraphModule))


def _nodes(module: GraphModule) -> Iterator[Node]:
    return (node for each in _modules(module) for node in each.graph.nodes)
