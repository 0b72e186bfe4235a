"""Helpers that run a collective on host copies, for an overlay's process_group.py.

No built-in file imports this module. It keeps overlays written for backendgen 0.1 working.
"""

from .._runtime.distributed.transfers import HostCopies, WaitedWork, follow

__all__ = ["HostCopies", "WaitedWork", "follow"]
