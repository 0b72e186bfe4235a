"""Stable names for backend.py, so that an overlay's copy need not import the private runtime."""

from .._runtime.compat import make_boxed_func
from .._runtime.compile.aot import aot_autograd

__all__ = ["aot_autograd", "make_boxed_func"]
