"""torch.compile on the device: the backend of the device's name, and Inductor's support."""

from collections.abc import Callable
from typing import Any

from .. import compat
from ..config import config
from ..dispatch.fused import route_when_functionalizing
from . import cache_key as cache_key  # Importing it records when the package was loaded.
from .imports import after_import

# The names of PyTorch's own compile backends. Asking Dynamo for the list would import Inductor,
# which may itself be in the middle of importing Dynamo.
_PYTORCH_BACKENDS = ("cudagraphs", "eager", "inductor", "onnxrt", "openxla", "ts", "tvm")


def register(compile_program: Callable[..., Any]) -> None:
    # Dynamo and Inductor take seconds to import, so register only once the program imports them.
    after_import(compat.DYNAMO_MODULE, lambda: _register_with_dynamo(compile_program))
    after_import(compat.INDUCTOR_MODULE, _register_with_inductor)


def _register_with_dynamo(compile_program: Callable[..., Any]) -> None:
    from .device_module import teach_dynamo_the_device_module
    from .frames import hide_kernels_from_dynamo
    from .random import keep_random_calls_apart

    hide_kernels_from_dynamo()
    keep_random_calls_apart()
    route_when_functionalizing()
    is_taken = config.name in _PYTORCH_BACKENDS
    name = f"{config.name}_graph" if is_taken else config.name
    compat.register_compiler(compile_program, name=name)
    teach_dynamo_the_device_module()


def _register_with_inductor() -> None:
    from .inductor.registration import register_device

    register_device()
