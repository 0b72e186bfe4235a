"""What backend.py, and an overlay's copy of it, take from the runtime."""

from .._runtime.compile.checks import check_custom_operators
from .._runtime.compile.fusion import fuse_pointwise_runs

__all__ = ["check_custom_operators", "fuse_pointwise_runs"]
