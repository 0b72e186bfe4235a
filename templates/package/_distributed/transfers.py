"""What an overlay's process_group.py takes from the runtime, to go through the host."""

from .._runtime.distributed.transfers import HostCopies, WaitedWork, follow

__all__ = ["HostCopies", "WaitedWork", "follow"]
