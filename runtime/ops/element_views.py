"""Views of one element. NumPy gives `x[0]` of a vector as a number, which is a copy."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .numpy_support import Array


class _Viewed(np.ndarray[Any, np.dtype[Any]]):
    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        if isinstance(found, np.ndarray):
            return found
        return super().__getitem__((*index, ...) if isinstance(index, tuple) else (index, ...))


def with_element_views(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a view's kernel, so that indexing one element of its first argument gives a view."""

    @functools.wraps(kernel)
    def viewing(base: Array, /, *arguments: Any, **keywords: Any) -> Any:
        return kernel(base.view(_Viewed), *arguments, **keywords)

    return viewing
