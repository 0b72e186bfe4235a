"""Replacing PyTorch's functions and classes, and recording which were replaced."""

import pkgutil
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeAlias

from ...bridge import native
from ..wrapping import Wrap, apply, rebind

Arguments: TypeAlias = tuple[tuple[Any, ...], dict[str, Any]]

REPLACED: list[str] = []
"""The dotted name of everything that the adapter has changed."""


def replace(replacements: dict[str, Any]) -> None:
    """Set each dotted name, and rebind the original in every module that has imported it."""
    successors = {}
    # Keep the originals alive: `rebind` matches by id, and a freed object's id can be reused.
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
