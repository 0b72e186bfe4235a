"""torch.compile on the device: the backend of the device's name, and Inductor's support."""

from collections.abc import Callable
from typing import Any

from ..config import config
from .imports import after_import

# Asking Dynamo for these would import Inductor, which may itself be what is importing Dynamo.
_PYTORCH_BACKENDS = ("cudagraphs", "eager", "inductor", "onnxrt", "openxla", "ts", "tvm")


def register(compile_program: Callable[..., Any]) -> None:
    # Dynamo and Inductor each take seconds to import, so the device waits for their first user.
    after_import("torch._dynamo", lambda: _register_with_dynamo(compile_program))
    after_import("torch._inductor.compile_fx", _register_with_inductor)


def _register_with_dynamo(compile_program: Callable[..., Any]) -> None:
    from torch._dynamo import register_backend

    from .frames import hide_kernels_from_dynamo

    hide_kernels_from_dynamo()
    is_taken = config.name in _PYTORCH_BACKENDS
    register_backend(compile_program, name=f"{config.name}_graph" if is_taken else config.name)


def _register_with_inductor() -> None:
    from .inductor import register_device

    register_device()
