"""A program is told that CUDA is there, and PyTorch's own code is told the truth.

If PyTorch believed in CUDA it would call cuDNN, compile for Triton and save the wrong generator.
A program that did not believe in it would quietly go without autocast, or skip its tests.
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

QUESTIONS = ("is_available", "device_count", "is_initialized")
"""The functions of torch.cuda by which PyTorch finds out whether to use CUDA."""

_TOLD_THE_TRUTH = {"torch", "backendgen", config.package}
_WITH_IS_CUDA = ("Tensor", "UntypedStorage", "TypedStorage", "nn.utils.rnn.PackedSequence")


def claim_cuda() -> None:
    for name in QUESTIONS:
        _answer(f"torch.cuda.{name}", getattr(getattr(torch, config.name), name))
    if dist.is_available():
        _answer("torch.distributed.is_nccl_available", dist.is_gloo_available)
    for owner in _WITH_IS_CUDA:
        _claim_is_cuda(f"torch.{owner}.is_cuda")
    native.rewrite_device_names(_device_name)
    REPLACED.extend(("torch.device.type", "torch.device.__str__"))


def _answer(path: str, for_a_program: Callable[[], Any]) -> None:
    truth = pkgutil.resolve_name(path)

    def answer() -> Any:
        return for_a_program() if _is_a_program_asking() else truth()

    # Dynamo keeps such a result under the name of the function.
    answer.__name__ = answer.__qualname__ = truth.__name__
    replace(path, torch.compiler.assume_constant_result(answer))


def _claim_is_cuda(path: str) -> None:
    truth, is_ours = pkgutil.resolve_name(path), f"is_{config.name}"

    def is_cuda(self: Any) -> Any:
        return (_is_a_program_asking() and getattr(self, is_ours)) or truth.__get__(self)

    replace(path, property(is_cuda))


def _device_name(truth: str) -> str:
    return truth.replace(config.name, "cuda", 1) if _is_a_program_asking() else truth


def _is_a_program_asking() -> bool:
    """Whether the caller of the function that calls this is outside PyTorch and the backend."""
    frame: Any = inspect.currentframe()
    asker = frame.f_back.f_back
    if asker is None:
        return False
    module = asker.f_globals.get("__name__", "")
    if module in compat.DYNAMO_FOLDS_IN or (
        f"{module}:{asker.f_code.co_name}" in compat.DYNAMO_FOLDS_IN
    ):
        traced = compat.InstructionTranslator.current_tx().output.current_tx
        module = traced.f_globals.get("__name__", "")
    return module.partition(".")[0] not in _TOLD_THE_TRUTH
