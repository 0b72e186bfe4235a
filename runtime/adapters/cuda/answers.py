"""A program is told that CUDA is there, and PyTorch's own code is told the truth.

If PyTorch saw CUDA as available, it would call cuDNN, compile for Triton and save the wrong
generator. If a program saw it as unavailable, the program would silently skip autocast, or its
tests. So each answer depends on the module that asks.
"""

import inspect
import pkgutil
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist

from ... import compat
from ...bridge import native
from ...config import config
from .replacing import REPLACED, replace

QUESTIONS = (
    *("is_available", "device_count", "is_initialized"),
    *("get_device_name", "get_device_capability", "get_device_properties"),
)
"""The functions of torch.cuda by which PyTorch finds out whether to use CUDA."""

# PyTorch's own code gets these answers even on a machine with a real GPU. The remaining QUESTIONS
# are not listed: they initialise CUDA, which refusals.py turns into an error.
_NO_CUDA = {
    "is_available": lambda: False,
    "device_count": lambda: 0,
    "is_initialized": lambda: False,
}
_TOLD_THE_TRUTH = {"torch", "backendgen", config.package}
_WITH_IS_CUDA = ("Tensor", "UntypedStorage", "TypedStorage", "nn.utils.rnn.PackedSequence")


def claim_cuda() -> None:
    module = getattr(torch, config.name)
    functions = {
        f"torch.cuda.{name}": _answer(
            name, _NO_CUDA.get(name) or getattr(torch.cuda, name), getattr(module, name)
        )
        for name in QUESTIONS
    }
    if dist.is_available():
        functions["torch.distributed.is_nccl_available"] = _answer(
            "is_nccl_available", dist.is_nccl_available, dist.is_gloo_available
        )
    paths = [f"torch.{owner}.is_cuda" for owner in _WITH_IS_CUDA]
    replace(functions | {path: _is_cuda(pkgutil.resolve_name(path)) for path in paths})
    native.rewrite_device_names(_device_name)
    REPLACED.extend(("torch.device.type", "torch.device.__str__"))


def _answer(name: str, truth: Callable[..., Any], claim: Callable[..., Any]) -> Any:
    def answer(*args: Any, **kwargs: Any) -> Any:
        return (claim if _is_a_program_asking() else truth)(*args, **kwargs)

    # Dynamo stores a constant result under its function's name, so each needs a distinct name.
    answer.__name__ = answer.__qualname__ = name
    return torch.compiler.assume_constant_result(answer)


def _is_cuda(truth: Any) -> property:
    is_ours = f"is_{config.name}"

    def is_cuda(self: Any) -> Any:
        return (_is_a_program_asking() and getattr(self, is_ours)) or truth.__get__(self)

    return property(is_cuda)


def _device_name(truth: str) -> str:
    return truth.replace(config.name, "cuda", 1) if _is_a_program_asking() else truth


def _is_a_program_asking() -> bool:
    """Whether the caller of the function that calls this is outside PyTorch and the backend."""
    # Keeping the current frame in a variable would make a cycle that keeps callers' tensors alive.
    asker = inspect.currentframe().f_back.f_back  # type: ignore[union-attr]
    if asker is None:
        return False
    module = asker.f_globals.get("__name__", "")
    if module in compat.DYNAMO_FOLDS_IN or (
        f"{module}:{asker.f_code.co_name}" in compat.DYNAMO_FOLDS_IN
    ):
        traced = compat.InstructionTranslator.current_tx().output.current_tx
        module = traced.f_globals.get("__name__", "")
    return module.partition(".")[0] not in _TOLD_THE_TRUTH
