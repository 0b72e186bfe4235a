"""torch.compile on the device."""

from collections.abc import Callable
from typing import Any

from .._runtime import compile as _runtime
from .._runtime.config import config


def register() -> None:
    _runtime.register(_compile_program)


def _compile_program(*arguments: Any, **settings: Any) -> Callable[..., Any]:
    # Imported late, since backend.py imports Dynamo, which takes seconds.
    from . import backend

    if "compile" not in config.hooks:
        return backend.compile_program(*arguments, **settings)
    from .._runtime.compile.hook import compile_with_hook

    return compile_with_hook(backend.compile_graph, *arguments, **settings)
