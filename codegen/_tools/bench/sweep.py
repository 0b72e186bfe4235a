"""Run each job in a new process, so that no crash, cache or heap state affects the next job."""

import contextlib
import os
from collections.abc import Sequence

from ..._errors import BackendgenError
from ..conform.process import Loss, Service, Worker
from ..conform.selection import names_operator, suggestion
from .model import Job, Measurement

_WORKER = f"{__package__}.worker"


class Sweep:
    def __init__(self, package: str, timeout: float) -> None:
        # conform and fuzz respect these variables if they are set. For fair timings, NumPy's BLAS
        # must have one thread, as PyTorch has.
        os.environ.update(OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
        self._service = Service(package, _WORKER, preload=_WORKER, junk_memory=False)
        self._timeout = timeout
        with contextlib.closing(Worker.first(self._service)) as worker:
            worker.send(None)
            self._rows: list[str] = worker.answer("listing the rows")
            self._device = worker.backend.device

    def select(self, patterns: Sequence[str]) -> list[str]:
        rows = self._rows
        for pattern in patterns:
            if not any(names_operator(pattern, row) for row in rows):
                hint = suggestion(pattern, rows) or f" The rows are {', '.join(rows)}."
                raise BackendgenError(f"--op {pattern!r} matches no row.{hint}")
        return [row for row in rows if any(names_operator(each, row) for each in patterns or ["*"])]

    def measure(self, job: Job) -> Measurement:
        with contextlib.closing(Worker(self._service, self._device)) as worker:
            answer = worker.ask(job, self._timeout)
        if isinstance(answer, Loss):
            return Measurement(job, answer.status, remark=answer.message)
        return answer
