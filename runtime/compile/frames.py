"""Keeping Dynamo out of the Python code that the dispatcher calls.

Where a compiled function runs eagerly, as after a graph break, Dynamo tries to compile every Python
frame that starts. It would trace a NumPy kernel into PyTorch's operators.
"""

import inspect
import sys
from collections.abc import Iterable, Iterator
from types import CodeType
from typing import Any

from .. import compat, owner
from ..config import config
from ..ops.registration import OPERATORS
from ..ops.ways import Launcher, NumpyKernel

# Programs call the functions of these modules directly, so Dynamo must still trace them.
_TRACEABLE = {f"{config.package}.{name}" for name in ("nn", "ops", "_runtime.device.methods")}


def hide_kernels_from_dynamo() -> None:
    with_all_it_calls = compat.FrameExecStrategy(compat.FrameAction.SKIP, compat.FrameAction.SKIP)
    for code in _with_nested([*_kernel_code(), *_package_code()]):
        compat.set_code_exec_strategy(code, with_all_it_calls)


def _kernel_code() -> Iterator[Any]:
    """A kernel may come from any module, and may be a partial or another callable object."""
    ways = (way for operator in OPERATORS.values() for way in operator.ways)
    kernels = [way.function for way in ways if isinstance(way, NumpyKernel | Launcher)]
    for each in (*kernels, *owner.found):
        kernel = getattr(each, "func", each)
        function = kernel if inspect.isroutine(kernel) else type(kernel).__call__
        yield getattr(function, "__code__", None)


def _package_code() -> Iterator[CodeType]:
    for name, module in list(sys.modules.items()):
        if not name.startswith(f"{config.package}.") or name in _TRACEABLE:
            continue
        for value in vars(module).values():
            for member in vars(value).values() if inspect.isclass(value) else [value]:
                is_wrapped = isinstance(member, staticmethod | classmethod)
                function = member.__func__ if is_wrapped else member
                if inspect.isfunction(function) and function.__globals__ is vars(module):
                    yield function.__code__


def _with_nested(constants: Iterable[Any]) -> Iterator[CodeType]:
    for constant in constants:
        if isinstance(constant, CodeType):
            yield constant
            yield from _with_nested(constant.co_consts)
