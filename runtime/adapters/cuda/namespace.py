"""`torch.cuda` does what `torch.<name>` does."""

import operator
from collections.abc import Callable
from typing import Any

import torch

from ... import compat
from ...config import config
from .answers import QUESTIONS
from .replacing import replace

_KINDS = ("BFloat16", "Bool", "Byte", "Char", "Double", "Float", "Half", "Int", "Long", "Short")
_TYPES = (
    *(f"{kind}Tensor" for kind in _KINDS),
    *(f"sparse.{kind}Tensor" for kind in _KINDS if kind != "Bool"),
)
# These functions of torch.cuda.nvtx become no-ops. Only NVIDIA's profilers see their effect.
_MARKERS = ("mark", "range_push", "range_pop", "range_start", "range_end")


def lend_the_device_module() -> None:
    module = getattr(torch, config.name)
    # torch.cuda.amp needs no stand-in, since it passes "cuda" to torch.amp.
    shared = ({*module.__all__} & {*torch.cuda.__all__}) - {*QUESTIONS, "amp"}
    stand_ins = {
        **{name: getattr(module, name) for name in sorted(shared)},
        **{name: _tensor_type(name) for name in _TYPES},
        **{f"nvtx.{name}": lambda *args, **kwargs: 0 for name in _MARKERS},
        "ipc_collect": lambda: None,
        # Tests delay a stream with torch.cuda._sleep to provoke a race. `sanitize` needs no delay.
        compat.delay_cuda_stream.__name__: lambda cycles: None,
    }
    replace({f"torch.cuda.{name}": each for name, each in stand_ins.items()})


class _TensorType(type):
    on_cpu: Callable[..., torch.Tensor]

    def __call__(cls, *args: Any, device: Any = None, **kwargs: Any) -> torch.Tensor:
        if len(args) == 1 and isinstance(args[0], cls) and device is None:
            return torch.ops.aten.alias(args[0])
        on_cpu = [each.cpu() if isinstance(each, torch.Tensor) else each for each in args]
        return cls.on_cpu(*on_cpu, **kwargs).cuda(device)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, torch.Tensor) and instance.type() == cls.__name__


def _tensor_type(name: str) -> _TensorType:
    on_cpu = operator.attrgetter(name)(torch)
    members = {"dtype": on_cpu.dtype, "is_cuda": True, "on_cpu": on_cpu}
    # `Tensor.type(cls)` chooses the device and dtype by the name of the class.
    return _TensorType(f"torch.{config.name}.{name}", (), members)
