"""Replacing each run of pointwise operators in a graph with one call."""

import operator
from collections.abc import Iterator

import torch
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

from .program import Program
from .steps import Step, plan_step

# A fused call costs about as much as three operators.
_SHORTEST_RUN = 4


def fuse_pointwise_runs(graph: Graph) -> None:
    # `verify` turns anomaly mode on, and has to see each operator by itself.
    if torch.is_anomaly_enabled():
        return
    for run in _runs(graph):
        if len(run) >= _SHORTEST_RUN:
            _replace(graph, run)


def _runs(graph: Graph) -> Iterator[list[Step]]:
    """Yield runs of consecutive steps whose results are laid out like an input of the first."""
    run: list[Step] = []
    for node in list(graph.nodes):
        step = plan_step(node)
        if step and run and _same_layout(node, run[0].node):
            run.append(step)
            continue
        yield run
        # Replacing a run changes its users' arguments, so this node is planned afresh.
        step = plan_step(node) if step and len(run) >= _SHORTEST_RUN else step
        run = [step] if step and _layout_source(node) else []
    yield run


def _same_layout(first: Node, second: Node) -> bool:
    a, b = first.meta["val"], second.meta["val"]
    return (
        a.device == b.device
        and statically_known_true(sym_eq(tuple(a.shape), tuple(b.shape)))
        and statically_known_true(sym_eq(a.stride(), b.stride()))
    )


def _layout_source(node: Node) -> Node | None:
    """An input laid out like the result. `empty_like` of it needs no symbolic sizes."""
    return next((each for each in node.all_input_nodes if _same_layout(each, node)), None)


def _replace(graph: Graph, run: list[Step]) -> None:
    nodes = dict.fromkeys(step.node for step in run)
    read = [each for node in nodes for each in node.all_input_nodes if each not in nodes]
    inputs = [each for each in dict.fromkeys([_layout_source(run[0].node), *read]) if each]
    outputs = [node for node in nodes if any(user not in nodes for user in node.users)]
    if not outputs:
        return
    program = Program(run, inputs, outputs)

    def fused_pointwise(*tensors: object) -> object:
        return program(tensors)

    with graph.inserting_before(run[0].node):
        call = graph.call_function(fused_pointwise, tuple(inputs))
        for index, node in enumerate(outputs):
            result = graph.call_function(operator.getitem, (call, index))
            result.meta.update(node.meta)
            node.replace_all_uses_with(result, lambda user: user not in nodes)
    for node in reversed(nodes):
        graph.erase_node(node)
