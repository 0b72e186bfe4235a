"""Log each call of a kernel."""

import functools
import logging
from collections.abc import Callable
from typing import Any

_log = logging.getLogger(__name__)


def traced(name: str, kernel: Callable[..., Any]) -> Callable[..., Any]:
    # The runtime inspects a kernel's keyword-only parameters, which `wraps` keeps visible.
    @functools.wraps(kernel)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        _log.debug("%s%s", name, [getattr(arg, "shape", arg) for arg in args])
        return kernel(*args, **kwargs)

    return wrapper
