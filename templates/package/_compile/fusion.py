"""Stable names for backend.py. Overlays that were written for backendgen 0.1 import them too."""

from .._runtime.compile.checks import check_custom_operators
from .._runtime.compile.fusion import fuse_pointwise_runs

__all__ = ["check_custom_operators", "fuse_pointwise_runs"]
