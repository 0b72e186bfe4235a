"""Plain torch.compile: Inductor plans the graph, and the device's own operators compute it."""

import sys
from pathlib import Path
from typing import Any

import torch
from torch.fx import GraphModule, Node

from .. import compat
from ..compat import OpOverload, tree_leaves
from ..config import config
from .loops import LoopScheduling
from .stand_ins import STAND_INS

_SOURCE_SUFFIXES = (".py", ".cpp", ".h")


def register_device() -> None:
    compat.register_codegen(
        config.name, LoopScheduling, _Wrapper, device_custom_pass=_CallOperators()
    )
    compat.register_overrides(config.name, _DeviceCode())


class _CallOperators(compat.CustomGraphModulePass):
    """Have Inductor call each of the device's operators, instead of generating code for it."""

    def __call__(self, module: GraphModule) -> None:
        for node in module.graph.nodes:
            if _computes_on_device(node):
                node.target = STAND_INS.get(node.target, node.target)
                node.meta["should_fallback"] = True

    def uuid(self) -> Any:
        """Part of the key of the compile caches, which know an operator only by its name.

        A cached graph has formulas, output rules and policies traced into it, so all of the
        package counts.
        """
        package = Path(sys.modules[config.package].__path__[0])
        files = (each for each in package.rglob("*") if each.suffix in _SOURCE_SUFFIXES)
        return compat.get_hash_for_files(tuple(sorted(map(str, files))), extra=config.name)


def _computes_on_device(node: Node) -> bool:
    # Inductor calls collectives anyway, and only its own lowering orders them with their waits.
    if not isinstance(node.target, OpOverload) or node.target.namespace == "_c10d_functional":
        return False
    results = _tensors(node)
    arguments = [tensor for argument in node.all_input_nodes for tensor in _tensors(argument)]
    # A node with no tensor result is a size or a number, which Inductor has to track itself.
    return bool(results) and any(
        tensor.device.type == config.name for tensor in results + arguments
    )


def _tensors(node: Node) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(node.meta.get("val")) if isinstance(leaf, torch.Tensor)]


class _Wrapper(compat.WrapperCodegen):
    @staticmethod
    def create(is_subgraph: bool, *args: Any, **kwargs: Any) -> compat.WrapperCodegen:
        return _SubgraphWrapper(*args, **kwargs) if is_subgraph else _Wrapper()

    def make_allocation(self, name: str, device: torch.device, *args: Any, **kwargs: Any) -> str:
        # Inductor leaves the index to a device guard, which it writes only for GPUs that it knows.
        line = super().make_allocation(name, device, *args, **kwargs)
        return line.replace(f"device='{config.name}'", f"device='{device}'")


class _SubgraphWrapper(_Wrapper, compat.SubgraphWrapperCodegen):
    pass


class _DeviceCode(compat.CpuOverrides):
    """Each operator picks its own device and stream, so the generated code needs no guards."""

    def synchronize(self) -> str:
        return "torch.accelerator.synchronize()"
