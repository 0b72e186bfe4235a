"""The device's process group. To change a collective, override this template and add a method."""

from .._runtime.distributed import process_group

BACKEND_NAME = process_group.BACKEND_NAME


class StagedProcessGroup(process_group.StagedProcessGroup):
    """Calls the schema's `collectives`, and runs all other calls with Gloo on host copies."""
