"""Handing the schema's operators to the bridge."""

import inspect
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ..bridge import native
from ..config import config
from ..toolchain.driver import Driver
from . import numpy_support
from .decompositions import decomposition
from .essentials import ESSENTIAL_OPERATORS
from .linking import LinkedKernel, link_kernel
from .operator import Operator

OPERATORS: list[Operator] = []
_driver: Driver

# In the order in which the bridge passes them.
_KEYWORDS = ("out", "generator", "result_dtype")


def register_operators(operators: Sequence[Operator], driver: Driver) -> None:
    global _driver
    _driver = driver
    OPERATORS.extend(operators)
    native.initialize_numpy_kernels(numpy_support)
    served = _register_all(operators)
    _register_all([each for each in ESSENTIAL_OPERATORS if each.name not in served])


def _register_all(operators: Sequence[Operator]) -> set[str]:
    served = {operator.name for operator in operators if register_operator(operator)}
    outdated = [operator.name for operator in operators if operator.name not in served]
    if outdated:
        warnings.warn(
            f"PyTorch {torch.__version__} has removed or changed these operators since the backend "
            f"'{config.name}' was generated, so their kernels are not used: {', '.join(outdated)}. "
            "Run `backendgen generate` under this release.",
            stacklevel=3,
        )
    return served


def register_operator(operator: Operator) -> bool:
    function = operator.function
    if function is None and operator.decompose:
        function = decomposition(operator.mutating or operator.name)
    dtypes = numpy_support.ALL_DTYPES
    if operator.dtypes is not None:
        dtypes = tuple(getattr(torch, name) for name in operator.dtypes)
    keywords = kernel_keywords(operator.kernel)
    if torch.complex32 in dtypes and hasattr(torch, "bcomplex32"):
        # Later releases have this twin of it, which also arrives as complex64.
        dtypes = (*dtypes, torch.bcomplex32)
    return native.register_operator(operator, function, keywords, dtypes, _linked(operator))


def _linked(operator: Operator) -> LinkedKernel | None:
    kernel = operator.device_kernel
    if kernel is None:
        return None
    return link_kernel(
        _driver,
        kernel.function,
        [
            *(kernel.arguments.get(name, ()) for name in operator.arguments),
            *kernel.results.values(),
        ],
        contiguous=kernel.contiguous,
        inplace_safe=kernel.inplace_safe,
    )


def kernel_keywords(kernel: Callable[..., Any] | None) -> tuple[str, ...]:
    if kernel is None:
        return ()
    kernel = inspect.unwrap(kernel)
    if inspect.isfunction(kernel):
        # inspect.signature on every kernel would be a noticeable part of the import.
        code = kernel.__code__
        declared = list(code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount])
    else:
        parameters = inspect.signature(kernel).parameters.values()
        declared = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY]
    return tuple(name for name in _KEYWORDS if name in declared)
