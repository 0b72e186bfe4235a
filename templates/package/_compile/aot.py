"""AOTAutograd for backend.py, and an overlay's copy of it, wherever this PyTorch keeps it."""

from .._runtime.compat import make_boxed_func
from .._runtime.compile.aot import aot_autograd

__all__ = ["aot_autograd", "make_boxed_func"]
