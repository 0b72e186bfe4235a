"""torch.compile on the device: the backend of the device's name, and Inductor's support."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .._config import NAME
from .imports import after_import

# Asking Dynamo for these would import Inductor, which may itself be what is importing Dynamo.
_PYTORCH_BACKENDS = ("cudagraphs", "eager", "inductor", "onnxrt", "openxla", "ts", "tvm")


def register() -> None:
    # Dynamo and Inductor each take seconds to import, so the device waits for their first user.
    after_import("torch._dynamo", _register_with_dynamo)
    after_import("torch._inductor.compile_fx", _register_with_inductor)


def _register_with_dynamo() -> None:
    from torch._dynamo import register_backend

    from .frames import hide_kernels_from_dynamo

    hide_kernels_from_dynamo()
    register_backend(_backend, name=f"{NAME}_graph" if NAME in _PYTORCH_BACKENDS else NAME)


def _backend(
    graph: torch.fx.GraphModule, example_inputs: Sequence[Any], **settings: Any
) -> Callable[..., Any]:
    from .backend import compile_program

    return compile_program(graph, example_inputs, **settings)


def _register_with_inductor() -> None:
    from .inductor import register_device

    register_device()
