"""What a graph's nodes say of the device."""

import torch
from torch.fx import Graph, Node

from .. import compat
from ..config import config
from ..device.devices import current_device


def tensors_of(node: Node) -> list[torch.Tensor]:
    """The fake results of a node of AOTAutograd's, or of Dynamo's."""
    results = compat.tree_leaves(node.meta.get("val", node.meta.get("example_value")))
    return [each for each in results if isinstance(each, torch.Tensor)]


def is_on_device(node: Node) -> bool:
    return any(tensor.device.type == config.name for tensor in tensors_of(node))


def pin_devices(graph: Graph) -> None:
    """Name the device of a tensor that was made while the program had made another one current.

    AOTAutograd drops the change of device itself.
    """
    for node in graph.nodes:
        if node.kwargs.get("device") == torch.device(config.name):
            for tensor in tensors_of(node)[:1]:
                if tensor.device.index != current_device():
                    node.update_kwarg("device", tensor.device)
