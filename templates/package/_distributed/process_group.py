"""The device's process group. To use your own transport, override its methods here."""

from .._runtime.distributed import process_group

BACKEND_NAME = process_group.BACKEND_NAME


class StagedProcessGroup(process_group.StagedProcessGroup):
    """Copies the device's tensors to the host, and has Gloo carry them."""
