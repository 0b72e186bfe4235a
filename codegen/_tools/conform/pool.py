"""Worker processes, replaced when they crash or hang.

A fork server imports torch and the database once, which takes seconds. Each worker is forked from
it and only then imports the backend, whose threads and device handles need not survive a fork.
"""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import multiprocessing
import os
import signal
import tempfile
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any

from ..._runtime.ops.ways import Tolerance
from .model import Case, ConformError, Failure, Result, Status, Survey
from .selection import Selection

_SERVER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Another installed backend would take the one PrivateUse1 slot.
    "TORCH_DEVICE_BACKEND_AUTOLOAD": "0",
}
_ACTIVITY_BYTES = 2000
_LOG_LINES = 30


def _work(*arguments: Any) -> None:
    from .worker.serve import serve

    serve(*arguments)


class _Worker:
    def __init__(self, package: str, device: str) -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([f"{__package__}.worker.preload"])
        self.connection, theirs = context.Pipe()
        # The worker notes each call here before it makes it, for when it does not come back.
        self._activity = context.RawArray(ctypes.c_char, _ACTIVITY_BYTES)
        self._log = tempfile.NamedTemporaryFile(prefix="backendgen-conform-")  # noqa: SIM115
        self._process = context.Process(
            target=_work, args=(theirs, self._activity, self._log.name, package, device)
        )
        with _environment(_SERVER_ENVIRONMENT):
            self._process.start()
        theirs.close()
        self.pending: deque[Case] = deque()
        self._last_activity = b""
        self._last_progress = time.monotonic()
        try:
            self.device: str = self.answer(f"importing {package}")
        except BaseException:
            self.close()
            raise

    def answer(self, doing: str) -> Any:
        try:
            answer = self.connection.recv()
        except (EOFError, ConnectionError):
            raise ConformError(
                f"A worker {self._ending()} while {doing}.\n{self._output()}"
            ) from None
        if isinstance(answer, ConformError):
            raise answer
        return answer

    def assign(self, cases: Sequence[Case], tolerances: Mapping[Case, Tolerance]) -> None:
        self.pending.extend(cases)
        self._last_progress = time.monotonic()
        # A worker that has died meanwhile is found out when its result is read.
        with contextlib.suppress(ConnectionError):
            self.connection.send([(case, tolerances.get(case)) for case in cases])

    def poll(self, timeout: float) -> Result | None:
        """The next result if there is one; the worker is lost after a crash or a timeout."""
        if self.connection.poll():
            try:
                result: Result = self.connection.recv()
            except (EOFError, ConnectionError):
                return self._loss(Status.CRASH, f"the process {self._ending()}")
            self.pending.popleft()
            self._last_progress = time.monotonic()
            return result
        if self._activity.value != self._last_activity:
            self._last_activity, self._last_progress = self._activity.value, time.monotonic()
        elif time.monotonic() - self._last_progress > timeout:
            # The worker's fault handler answers this signal with a traceback.
            os.kill(self._process.pid or 0, signal.SIGABRT)
            self._process.join(5)
            return self._loss(Status.TIMEOUT, f"no answer in {timeout:g} s")
        return None

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self.connection.close()
        self._log.close()

    def _loss(self, status: Status, message: str) -> Result:
        sample, _, arguments = self._activity.value.decode(errors="replace").partition(" ")
        failure = Failure(int(sample) if sample else None, arguments, message, self._output())
        return Result(self.pending.popleft(), status, failed_calls=1, failures=(failure,))

    def _ending(self) -> str:
        self._process.join(5)
        code = self._process.exitcode
        if code is not None and code < 0:
            return f"was killed by signal {-code} ({signal.strsignal(-code)})"
        return f"exited with status {code}"

    def _output(self) -> str:
        self._log.seek(0)
        text = self._log.read().decode(errors="replace").partition("\nExtension modules:")[0]
        return "\n".join(text.strip().splitlines()[-_LOG_LINES:])


@contextlib.contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    added = [name for name in variables if name not in os.environ]
    os.environ.update({name: variables[name] for name in added})
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


class Pool:
    def __init__(self, package: str, jobs: int, timeout: float) -> None:
        self._package, self._jobs, self._timeout = package, jobs, timeout
        self._workers: list[_Worker] = []
        # The switches that must be set before the import carry the device's name, which only the
        # import reveals. The package's name is nearly always a right guess.
        self._device = package.removeprefix("torch_")

    def survey(self, selection: Selection) -> Survey:
        worker = self._hire()
        if worker.device != self._device:
            self._device = worker.device
            self._dismiss(worker)
            worker = self._hire()
        worker.connection.send(selection)
        survey: Survey = worker.answer("reading the database")
        return survey

    def run(self, cases: Sequence[Case], tolerances: Mapping[Case, Tolerance]) -> Iterator[Result]:
        # The checks of one entry and dtype share their samples, so one worker takes them all.
        groups = itertools.groupby(cases, key=lambda case: (case.operator, case.dtype))
        queue = deque(list(group) for _, group in groups)
        while queue or any(worker.pending for worker in self._workers):
            for worker in self._workers:
                if queue and not worker.pending:
                    worker.assign(queue.popleft(), tolerances)
            while queue and len(self._workers) < self._jobs:
                self._hire().assign(queue.popleft(), tolerances)
            busy = [worker for worker in self._workers if worker.pending]
            connections: list[Connection] = [worker.connection for worker in busy]
            wait(connections, timeout=0.5)
            for worker in busy:
                result = worker.poll(self._timeout)
                if result is None:
                    continue
                if result.status in (Status.CRASH, Status.TIMEOUT):
                    if worker.pending:
                        queue.appendleft(list(worker.pending))
                    self._dismiss(worker)
                yield result

    def close(self) -> None:
        for worker in list(self._workers):
            self._dismiss(worker)

    def _hire(self) -> _Worker:
        self._workers.append(_Worker(self._package, self._device))
        return self._workers[-1]

    def _dismiss(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        worker.close()
