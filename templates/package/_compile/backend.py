"""The torch.compile backend. A compiler in the schema's `hooks.compile` gets each graph first."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx import GraphModule

from .aot import aot_autograd, make_boxed_func
from .fusion import check_custom_operators, fuse_pointwise_runs


def compile_program(
    program: GraphModule, example_inputs: Sequence[Any], **settings: Any
) -> Callable[..., Any]:
    """Compile what Dynamo captured. AOTAutograd splits it into a forward and a backward graph."""
    backend = aot_autograd(
        fw_compiler=lambda graph, inputs: make_boxed_func(compile_graph(graph, inputs))
    )
    return backend(program, example_inputs, **settings)


def compile_graph(graph: GraphModule, example_inputs: Sequence[Any]) -> Callable[..., Any]:
    """Return a function that takes the graph's inputs and returns its outputs.

    The graph holds ATen and custom operators, and none of them mutates. Each node's
    `meta["val"]` is a fake tensor, whose sizes may be symbolic.
    """
    # A kernel's result may have other strides than tracing assumed, which `view` could refuse.
    for view in (torch.ops.aten.view.default, torch.ops.aten._unsafe_view.default):
        for node in graph.graph.find_nodes(op="call_function", target=view):
            node.target = torch.ops.aten.reshape.default
    fuse_pointwise_runs(graph.graph)
    check_custom_operators(graph.graph)
    graph.recompile()
    return graph.forward
