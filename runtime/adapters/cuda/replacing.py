"""Replacing things of PyTorch's, and keeping the list of them."""

import functools
import inspect
import pkgutil
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeAlias

from ...bridge import native
from ...config import config

Arguments: TypeAlias = tuple[tuple[Any, ...], dict[str, Any]]

REPLACED: list[str] = []
"""The dotted name of all that has been changed."""

# By the id of each original, which is kept so that no other object can take that id.
_successors: dict[int, tuple[Any, Any]] = {}


def replace(path: str, replacement: Any) -> None:
    owner, _, name = path.rpartition(".")
    holder = pkgutil.resolve_name(owner)
    original = getattr(holder, name)
    if isinstance(holder, ModuleType) and callable(original):
        _successors[id(original)] = original, replacement
    setattr(holder, name, replacement)
    REPLACED.append(path)


def path_of(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{function.__qualname__}"


def rewrite_parameter(path: str, parameter: str, rewrite: Callable[[Any], Any]) -> None:
    """Pass one argument of a function in Python, or its default, through `rewrite`."""
    original = pkgutil.resolve_name(path)
    signature = inspect.signature(original)
    if parameter not in signature.parameters:
        raise ImportError(
            f"The CUDA adapter needs {path} to take '{parameter}', and in this PyTorch it does "
            "not. Install a release that the backend supports."
        )
    default = signature.parameters[parameter].default

    @functools.wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        bound.arguments[parameter] = rewrite(bound.arguments.get(parameter, default))
        return original(*bound.args, **bound.kwargs)

    replace(path, call)


def rewrite_builtin(path: str, target: Any, rewrite: Callable[..., Arguments]) -> None:
    """Pass the arguments of a function, method or class in C++ through `rewrite`."""
    native.rewrite_arguments(target, rewrite)
    REPLACED.append(path)


def rebind_imported_names() -> None:
    """Give the replacements to every module that has taken an original with `from ... import`."""
    for module_name, module in list(sys.modules.items()):
        if isinstance(module, ModuleType) and not module_name.startswith(f"{config.package}."):
            # `vars` would make a lazy module load.
            names = object.__getattribute__(module, "__dict__")
            for name, value in list(names.items()):
                if id(value) in _successors:
                    names[name] = _successors[id(value)][1]
