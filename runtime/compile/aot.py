"""AOTAutograd, with the rewrites that its graphs need for streams, devices and random state."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from torch.fx import GraphModule

from .. import compat
from .graphs import pin_devices
from .random import replay_draws_on_device
from .streams import must_wait, take_off_streams, wait_for_devices

_COMPILERS = ("fw_compiler", "bw_compiler", "inference_compiler")


def aot_autograd(**settings: Any) -> Callable[..., Any]:
    """Takes the same keywords as the `aot_autograd` of Dynamo's backends."""
    compilers = {key: _prepared(settings[key]) for key in _COMPILERS if settings.get(key)}
    backend = compat.aot_autograd(**settings | compilers)

    def compile_program(program: GraphModule, example_inputs: Sequence[Any], **options: Any) -> Any:
        take_off_streams(program)
        return backend(program, example_inputs, **options)

    return compile_program


def _prepared(compiler: Callable[..., Any]) -> Callable[..., Any]:
    def compile_graph(module: GraphModule, example_inputs: Sequence[Any]) -> Any:
        replay_draws_on_device(module.graph)
        pin_devices(module.graph)
        waits = must_wait(module)
        module.recompile()
        compiled = compiler(module, example_inputs)
        return _between_waits(compiled) if waits else compiled

    return compile_graph


def _between_waits(compiled: Callable[..., Any]) -> Callable[..., Any]:
    # `wraps` keeps the attribute that tells AOTAutograd whether the arguments are boxed.
    @functools.wraps(compiled)
    def run(*arguments: Any) -> Any:
        wait_for_devices()
        results = compiled(*arguments)
        wait_for_devices()
        return results

    return run
