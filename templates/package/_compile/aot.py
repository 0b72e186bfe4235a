"""AOTAutograd for backend.py, and an overlay's copy of it, wherever this PyTorch keeps it."""

from .._runtime.compat import aot_autograd, make_boxed_func

__all__ = ["aot_autograd", "make_boxed_func"]
