"""The driver: a library of its own, behind the C interface in driver.h."""

from .location import DRIVER

__all__ = ["DRIVER"]
