"""Random operators in compiled graphs: each call draws once, and backward sees the same numbers."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.utils.checkpoint import CheckpointPolicy

from .. import compat
from ..config import config
from ..device.random import default_generators
from ..dispatch.definitions import RANDOM
from ..dispatch.randomness import is_random
from ..ops.attention_steps import OVERRIDEABLE
from ..ops.signature import signature_of
from .graphs import is_on_device

_DRAWN = "drawn_once"


def keep_random_calls_apart() -> None:
    # PyTorch merges equal calls unless their operator is in this list, whatever its tags.
    attention = signature_of(OVERRIDEABLE).op
    compat.unmerged_operators.extend(op.overloadpacket for op in (*RANDOM, attention))


def replay_draws_on_device(graph: Graph) -> None:
    """Replace activation checkpointing's RNG helpers, which know only built-in devices."""
    stand_ins = {compat.run_and_save_rng_state: _run_and_save, compat.run_with_rng_state: _run_with}
    for target, stand_in in stand_ins.items():
        for node in graph.find_nodes(op="call_function", target=target):
            node.target = stand_in


def _run_and_save(op: Callable[..., Any], /, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
    return _states(), op(*args, **kwargs)


def _run_with(states: torch.Tensor, op: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    present = _states()
    _set_states(states)
    try:
        return op(*args, **kwargs)
    finally:
        _set_states(present)


def _states() -> torch.Tensor:
    return torch.cat([each.get_state() for each in (*default_generators, torch.default_generator)])


def _set_states(states: torch.Tensor) -> None:
    for generator in (*default_generators, torch.default_generator):
        size = len(generator.get_state())
        generator.set_state(states[:size].clone())
        states = states[size:]


def save_draws(graph: Graph) -> None:
    """Make Inductor save random results for backward: it cannot replay the device's generator.

    For dropout and similar operators, only a seed is saved, and backward recomputes the numbers.
    """
    for node in graph.nodes:
        draws = isinstance(node.target, compat.OpOverload) and is_random(node.target)
        if draws and (node.target in RANDOM or is_on_device(node)):
            node.meta[_DRAWN] = True
            _save(node)


def refuse_second_draws(graph: Graph) -> None:
    """Raise if backward would draw again. A memory budget can override `save_draws`."""
    if not any(node.name.startswith("tangents") for node in graph.find_nodes(op="placeholder")):
        return
    for node in graph.nodes:
        is_call = node.op == "call_function"
        if is_call and node.meta.get(_DRAWN) and node.meta.get("partitioner_tag") == "is_forward":
            raise NotImplementedError(
                f"Backward would call {node.target} again, and get other random numbers. Raise "
                f'activation_memory_budget, or use torch.compile(..., backend="{config.name}").'
            )


def _save(node: Node) -> None:
    node.meta["recompute"] = CheckpointPolicy.MUST_SAVE
    for user in node.users:
        if user.target is operator.getitem:
            _save(user)
