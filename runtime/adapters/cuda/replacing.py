"""Replacing things of PyTorch's, and keeping the list of them."""

import pkgutil
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeAlias

from ...bridge import native
from ..wrapping import Wrap, apply, rebind

Arguments: TypeAlias = tuple[tuple[Any, ...], dict[str, Any]]

REPLACED: list[str] = []
"""The dotted name of all that has been changed."""


def replace(replacements: dict[str, Any]) -> None:
    """Put each under its dotted name, and wherever a module has imported the original."""
    successors = {}
    # Holding the originals keeps their ids from passing to other objects.
    originals = {path: pkgutil.resolve_name(path) for path in replacements}
    for path, replacement in replacements.items():
        owner, _, name = path.rpartition(".")
        holder = pkgutil.resolve_name(owner)
        setattr(holder, name, replacement)
        if isinstance(holder, ModuleType) and callable(originals[path]):
            successors[id(originals[path])] = replacement
    rebind(successors)
    REPLACED.extend(replacements)


def wrap(wraps: list[Wrap]) -> None:
    apply(wraps)
    REPLACED.extend(f"{each.module}.{each.name}" for each in wraps)


def rewrite_builtin(path: str, target: Any, rewrite: Callable[..., Arguments]) -> None:
    """Pass the arguments of a function, method or class in C++ through `rewrite`."""
    native.rewrite_arguments(target, rewrite)
    REPLACED.append(path)
