"""The C++ bridge between PyTorch and the driver, compiled on first import."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import native
else:
    from ..toolchain.bridge import import_bridge

    native = import_bridge(f"{__name__}.native")

__all__ = ["native"]
