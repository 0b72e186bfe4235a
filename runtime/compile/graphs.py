"""Helpers that read and set the devices of an FX graph's nodes."""

import torch
from torch.fx import Graph, Node

from .. import compat
from ..config import config
from ..device.devices import current_device


def tensors_of(node: Node) -> list[torch.Tensor]:
    """The fake tensors that a node returns, in a graph from AOTAutograd or from Dynamo."""
    results = compat.tree_leaves(node.meta.get("val", node.meta.get("example_value")))
    return [each for each in results if isinstance(each, torch.Tensor)]


def is_on_device(node: Node) -> bool:
    return any(tensor.device.type == config.name for tensor in tensors_of(node))


def pin_devices(graph: Graph) -> None:
    """Add the index to each `device=` that was traced while another device was current.

    AOTAutograd drops the context manager that changed the current device.
    """
    for node in graph.nodes:
        if node.kwargs.get("device") == torch.device(config.name):
            for tensor in tensors_of(node)[:1]:
                if tensor.device.index != current_device():
                    node.update_kwarg("device", tensor.device)
