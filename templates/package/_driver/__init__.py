"""The driver: a library of its own, behind the C interface in driver.h."""

from .build import driver_library

__all__ = ["driver_library"]
