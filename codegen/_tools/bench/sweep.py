"""Give each job a process of its own, so that no crash, cache or heap reaches the next."""

import faulthandler
import multiprocessing
import os
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from ..._errors import BackendgenError
from ..conform.model import Status
from ..conform.process import _SERVER_ENVIRONMENT
from ..conform.selection import names_operator, suggestion
from .model import Job, Measurement


def _work(timeout: float | None, function: str, *arguments: Any) -> Any:
    from . import worker

    if timeout:
        faulthandler.dump_traceback_later(timeout, exit=True)
    return getattr(worker, function)(*arguments)


def _in_worker(*arguments: Any) -> Any:
    os.environ.update(_SERVER_ENVIRONMENT)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([f"{__package__}.worker"])
    with ProcessPoolExecutor(1, context) as executor:
        return executor.submit(_work, *arguments).result()


def select_rows(package: str, patterns: Sequence[str]) -> list[str]:
    try:
        rows: list[str] = _in_worker(None, "survey", package)
    except BrokenProcessPool:
        raise BackendgenError(f"Importing {package} ended the process.") from None
    for pattern in patterns:
        if not any(names_operator(pattern, row) for row in rows):
            hint = suggestion(pattern, rows) or f" The rows are {', '.join(rows)}."
            raise BackendgenError(f"--op {pattern!r} matches no row.{hint}")
    return [row for row in rows if any(names_operator(each, row) for each in patterns or "*")]


def measure(package: str, job: Job, timeout: float) -> Measurement:
    started = time.monotonic()
    try:
        return _in_worker(timeout, "measure", package, job)
    except BrokenProcessPool:
        late = time.monotonic() - started > timeout
        return Measurement(job, Status.TIMEOUT if late else Status.CRASH)
