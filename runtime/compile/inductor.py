"""Plain torch.compile: Inductor plans the graph, and the device's own operators compute it."""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from .. import compat
from ..compat import OpOverload
from ..config import config
from .cache_key import package_digest
from .graphs import is_on_device, pin_devices, tensors_of
from .loops import LoopScheduling
from .random import refuse_second_draws, save_draws
from .stand_ins import STAND_INS
from .streams import must_wait, take_off_streams, wait_for_devices

_MUST_WAIT = "must_wait"


def register_device() -> None:
    compat.register_codegen(
        config.name, LoopScheduling, _Wrapper, device_custom_pass=_CallOperators()
    )
    compat.register_overrides(config.name, _DeviceCode())
    # A device's own pass comes too late for these two.
    _add_pass("pre_grad_custom_pass", _take_off_streams)
    _add_pass("joint_custom_post_pass", save_draws)


def _add_pass(setting: str, function: Callable[[Graph], None]) -> None:
    earlier = compat.graph_passes_in(getattr(compat.inductor_config, setting))
    setattr(compat.inductor_config, setting, [*earlier, _Pass(function)])


def _take_off_streams(graph: Graph) -> None:
    assert graph.owning_module
    take_off_streams(graph.owning_module)


class _Pass(compat.CustomGraphPass):
    def __init__(self, function: Callable[[Graph], None]) -> None:
        self._function = function

    def __call__(self, graph: Graph) -> None:
        self._function(graph)

    def uuid(self) -> Any:
        return package_digest()


class _CallOperators(compat.CustomGraphModulePass):
    """Have Inductor call each of the device's operators, instead of generating code for it."""

    def __call__(self, module: GraphModule) -> None:
        refuse_second_draws(module.graph)
        for node in module.graph.nodes:
            if _computes_on_device(node):
                node.target = STAND_INS.get(node.target, node.target)
                node.meta["should_fallback"] = True
        pin_devices(module.graph)
        if must_wait(module):
            module.graph.output_node().meta[_MUST_WAIT] = True

    def uuid(self) -> Any:
        return package_digest()


def _computes_on_device(node: Node) -> bool:
    # Inductor calls collectives anyway, and only its own lowering orders them with their waits.
    if not isinstance(node.target, OpOverload) or node.target.namespace == "_c10d_functional":
        return False
    # A node with no tensor result is a size or a number, which Inductor has to track itself.
    return bool(tensors_of(node)) and any(map(is_on_device, (node, *node.all_input_nodes)))


class _Wrapper(compat.WrapperCodegen):
    @staticmethod
    def create(is_subgraph: bool, *args: Any, **kwargs: Any) -> compat.WrapperCodegen:
        return _SubgraphWrapper(*args, **kwargs) if is_subgraph else _Wrapper()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._waits = _MUST_WAIT in compat.V.graph.graph.output_node().meta
        if self._waits:
            self.header.writeline(f"from {wait_for_devices.__module__} import wait_for_devices")
            self.writeline("wait_for_devices()")

    def generate_return(self, *args: Any, **kwargs: Any) -> None:
        if self._waits:
            self.wrapper_call.writeline("wait_for_devices()")
        super().generate_return(*args, **kwargs)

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
