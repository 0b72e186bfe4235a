"""What a run measures, as both the command and its workers see it."""

from dataclasses import dataclass

from ..conform.model import Status


@dataclass(frozen=True)
class Job:
    row: str
    # The size of the input, as a multiple of the usual one.
    scale: int = 1
    memory: bool = False


@dataclass(frozen=True)
class Measurement:
    job: Job
    status: Status
    # Seconds, or the peak in bytes.
    device: float = 0
    cpu: float = 0
    # The bytes of the arguments and the results.
    data: int = 0
    # The device's time over the CPU's, or its peak over the data.
    ratio: float = 0
    # The error, or the operators that crossed the host.
    remark: str = ""
