"""`torch.cuda` does what `torch.<name>` does."""

from collections.abc import Callable
from typing import Any, NoReturn

import torch

from ... import compat
from ...config import config
from .answers import QUESTIONS
from .replacing import path_of, replace

_TENSOR_TYPES = (
    "BFloat16",
    "Bool",
    "Byte",
    "Char",
    "Double",
    "Float",
    "Half",
    "Int",
    "Long",
    "Short",
)
# Only NVIDIA's tools would see what these do.
_IDLE = (
    "ipc_collect",
    "nvtx.mark",
    "nvtx.range_push",
    "nvtx.range_pop",
    "nvtx.range_start",
    "nvtx.range_end",
)


def lend_the_device_module() -> None:
    module = getattr(torch, config.name)
    # torch.cuda.amp needs no stand-in, since it passes "cuda" to torch.amp.
    for name in sorted({*module.__all__} & {*torch.cuda.__all__} - {*QUESTIONS, "amp"}):
        replace(f"torch.cuda.{name}", getattr(module, name))
    for kind in _TENSOR_TYPES:
        dtype = getattr(torch, f"{kind}Tensor").dtype
        members = {"dtype": dtype, "is_cuda": True, "on_cpu": getattr(torch, f"{kind}Tensor")}
        # `Tensor.type` goes by the name of a class.
        tensor_type = _TensorType(f"torch.{config.name}.{kind}Tensor", (), members)
        replace(f"torch.cuda.{kind}Tensor", tensor_type)
    for name in _IDLE:
        replace(f"torch.cuda.{name}", _doing_nothing())
    replace(path_of(compat.start_cuda), _refusing("This call needs CUDA itself"))
    replace("torch.cuda.CUDAGraph.__new__", _refusing("The device cannot capture a CUDA graph"))


class _TensorType(type):
    dtype: torch.dtype
    on_cpu: Callable[..., torch.Tensor]

    def __call__(cls, *args: Any, device: Any = None) -> torch.Tensor:
        on_cpu = [each.cpu() if isinstance(each, torch.Tensor) else each for each in args]
        return cls.on_cpu(*on_cpu).cuda(device)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, torch.Tensor) and instance.type() == cls.__name__


def _doing_nothing() -> Callable[..., int]:
    return lambda *args, **kwargs: 0


def _refusing(reason: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(
            f"{reason}. {config.package}.adapters.cuda only lends CUDA's names to the device "
            f"'{config.name}'. backendgen's docs/cuda-code.md lists what it cannot do, and the "
            "ways round."
        )

    return refuse
