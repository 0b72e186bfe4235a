"""torch.compile on the device. backend.py is the place for your own compiler."""

from collections.abc import Callable
from typing import Any

from .._runtime import compile as _runtime


def register() -> None:
    _runtime.register(_compile_program)


def _compile_program(*arguments: Any, **settings: Any) -> Callable[..., Any]:
    # It imports Dynamo, which takes seconds.
    from .backend import compile_program

    return compile_program(*arguments, **settings)
