"""PyTorch's decompositions, as functions that take every argument by position."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from .. import compat


def decomposition(name: str) -> Callable[..., Any]:
    """The decomposition of the overload `name`, looked up when it is first called."""

    def decomposed(*arguments: Any) -> Any:
        function, keywords = _find(name)
        positional = len(arguments) - len(keywords)
        named = dict(zip(keywords, arguments[positional:], strict=True))
        return function(*arguments[:positional], **named)

    return decomposed


@functools.cache
def _find(name: str) -> tuple[Callable[..., Any], list[str]]:
    overload = compat.lookup_op(name)
    if overload not in compat.decomposition_table:
        raise NotImplementedError(
            f"The schema says `decompose: true` for {name}, but PyTorch {torch.__version__} has "
            "no decomposition of it. Give its entry an `expr` or a `kernel`."
        )
    arguments = compat.schema_of(overload).arguments
    return compat.decomposition_table[overload], [
        a.name for a in arguments if a.kwarg_only and not a.is_out
    ]
