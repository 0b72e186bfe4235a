"""Registering the device with Inductor: its graph passes, and its wrapper code."""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, GraphModule

from ... import compat
from ...config import config
from ..cache_key import package_digest
from ..checks import with_strides
from ..graphs import pin_devices
from ..operators import overrides
from ..random import refuse_second_draws, save_draws
from ..streams import must_wait, take_off_streams, wait_for_devices
from .decompositions import guard_decompositions
from .launching import FusedKernel, can_fuse, can_print
from .lowering import REAL, choose_lowerings
from .scheduling import Scheduling

_MUST_WAIT = "must_wait"


def register_device() -> None:
    compat.register_codegen(config.name, Scheduling, _Wrapper, device_custom_pass=_DevicePass())
    guard_decompositions()
    compat.register_overrides(config.name, _DeviceCode())
    # Streams and random draws must be handled before Inductor runs the device's own pass.
    _add_pass("pre_grad_custom_pass", _take_off_streams)
    _add_pass("joint_custom_post_pass", save_draws)
    # This optimization treats `i // 2` as invertible, and the loop then writes out of bounds.
    # Inductor never applies it on the CPU.
    _set_default("loop_index_inversion_in_fusion", False)


def _add_pass(setting: str, function: Callable[[Graph], None]) -> None:
    earlier = compat.graph_passes_in(getattr(compat.inductor_config, setting))
    setattr(compat.inductor_config, setting, [*earlier, _Pass(function)])
    _set_default(setting, [_Pass(function)])


def _set_default(setting: str, value: Any) -> None:
    """Change a setting in all threads. Assigning to Inductor's config affects only this one."""
    compat.settings_of(compat.inductor_config)[setting].default = value


def _take_off_streams(graph: Graph) -> None:
    assert graph.owning_module
    take_off_streams(graph.owning_module)


class _Pass(compat.CustomGraphPass):
    def __init__(self, function: Callable[[Graph], None]) -> None:
        self._function = function

    def __call__(self, graph: Graph) -> None:
        self._function(graph)

    def uuid(self) -> Any:
        return _cache_key()


class _DevicePass(compat.CustomGraphModulePass):
    def __call__(self, module: GraphModule) -> None:
        refuse_second_draws(module.graph)
        pin_devices(module.graph)
        if must_wait(module):
            module.graph.output_node().meta[_MUST_WAIT] = True
        # Decompose scan and map here. Inductor would retrace their bodies after this pass, and lose
        # the lowerings chosen below.
        compat.decompose_scan(module)
        compat.decompose_map(module)
        for each in module.modules():
            if isinstance(each, GraphModule) and REAL not in each.graph.output_node().meta:
                choose_lowerings(each.graph)

    def uuid(self) -> Any:
        return _cache_key()


def _cache_key() -> Any:
    """Everything besides the graph that decides which code is generated for it."""
    return package_digest(), can_fuse(), can_print("float32"), can_print("float64"), overrides()


class _Wrapper(compat.WrapperCodegen):
    @staticmethod
    def create(is_subgraph: bool, *args: Any, **kwargs: Any) -> compat.WrapperCodegen:
        return _SubgraphWrapper(*args, **kwargs) if is_subgraph else _Wrapper()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._waits = _MUST_WAIT in compat.V.graph.graph.output_node().meta
        for helper in (FusedKernel, wait_for_devices, with_strides):
            self.header.writeline(f"from {helper.__module__} import {helper.__name__}")
        if self._waits:
            self.writeline("wait_for_devices()")

    def generate_return(self, *args: Any, **kwargs: Any) -> None:
        if self._waits:
            self.wrapper_call.writeline("wait_for_devices()")
        super().generate_return(*args, **kwargs)

    def codegen_multi_output(self, node: Any) -> None:
        super().codegen_multi_output(node)
        self._restride(node)

    def generate_fallback_kernel(self, node: Any) -> None:
        super().generate_fallback_kernel(node)
        # In PyTorch 2.16, a call with a single result gets no MultiOutput node.
        self._restride(node)

    def _restride(self, node: Any) -> None:
        """Copy a result whose real strides differ from the traced strides that the loops assume."""
        if node.has_tensor_output() and node.get_size() and not node.get_inputs_that_alias_output():
            name, strides = node.get_name(), self.codegen_python_shape_tuple(node.get_stride())
            self.writeline(
                f"if {name}.stride() != {strides}: {name} = with_strides({name}, {strides})"
            )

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
