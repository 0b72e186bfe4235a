"""A process that holds the backend, so that the command outlives a crash or a hang.

A fork server imports torch once, which takes seconds. Each worker is forked from it and only then
imports the backend, whose threads and device handles need not survive a fork.
"""

from __future__ import annotations

import contextlib
import ctypes
import multiprocessing
import os
import signal
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .model import Backend, ConformError, Status

_SERVER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Another installed backend would take the one PrivateUse1 slot.
    "TORCH_DEVICE_BACKEND_AUTOLOAD": "0",
}
_ACTIVITY_BYTES = 2000
_LOG_LINES = 30


@dataclass(frozen=True)
class Service:
    """What a worker runs. `module` has a generator `answer(request, device, announce)`.

    Before each call under test, `answer` passes a description of it to `announce`, so that a crash
    or a hang can be blamed on that call.
    """

    package: str
    module: str
    preload: str
    """The module that the fork server imports."""
    junk_memory: bool = True


@dataclass(frozen=True)
class Loss:
    """Stands for the answer of a worker that has crashed or hung, and must be replaced."""

    status: Status
    message: str
    activity: str
    output: str


def _work(*arguments: Any) -> None:
    from .worker.start import start

    start(*arguments)


class Worker:
    def __init__(self, service: Service, device: str) -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([service.preload])
        self.connection, theirs = context.Pipe()
        self._activity = context.RawArray(ctypes.c_char, _ACTIVITY_BYTES)
        self._log = tempfile.NamedTemporaryFile(prefix="backendgen-worker-")  # noqa: SIM115
        self._process = context.Process(
            target=_work, args=(theirs, self._activity, self._log.name, service, device)
        )
        with _environment(_SERVER_ENVIRONMENT):
            self._process.start()
        theirs.close()
        self._last_activity = b""
        self._last_progress = time.monotonic()
        try:
            self.backend: Backend = self.answer(f"importing {service.package}")
        except BaseException:
            self.close()
            raise

    @classmethod
    def first(cls, service: Service) -> Worker:
        """A worker for a backend whose device's name is not yet known."""
        # Variables such as TORCH_<NAME>_FALLBACK must be set before the import, but only the import
        # reveals the device's name. So guess it from the package's name, and start again if the
        # guess was wrong.
        guess = service.package.removeprefix("torch_")
        worker = cls(service, guess)
        if worker.backend.device == guess:
            return worker
        worker.close()
        return cls(service, worker.backend.device)

    def send(self, request: Any) -> None:
        self._last_progress = time.monotonic()
        # If the worker has died, reading its answer reports that.
        with contextlib.suppress(ConnectionError):
            self.connection.send(request)

    def answer(self, doing: str) -> Any:
        """Wait for an answer without which the command cannot go on."""
        try:
            answer = self.connection.recv()
        except (EOFError, ConnectionError):
            raise ConformError(
                f"A worker {self._ending()} while {doing}.\n{self._output()}"
            ) from None
        if isinstance(answer, ConformError):
            raise answer
        return answer

    def poll(self, timeout: float) -> Any:
        """The next answer, a `Loss`, or None if it is too early for either."""
        if self.connection.poll():
            try:
                answer = self.connection.recv()
            except (EOFError, ConnectionError):
                return self._loss(Status.CRASH, f"the process {self._ending()}")
            self._last_progress = time.monotonic()
            return answer
        if self._activity.value != self._last_activity:
            self._last_activity, self._last_progress = self._activity.value, time.monotonic()
        elif time.monotonic() - self._last_progress > timeout:
            # On SIGABRT the worker's faulthandler writes a traceback to the log.
            os.kill(self._process.pid or 0, signal.SIGABRT)
            self._process.join(5)
            return self._loss(Status.TIMEOUT, f"no answer in {timeout:g} s")
        return None

    def ask(self, request: Any, timeout: float) -> Any:
        """Send a request, and wait for its one answer or a `Loss`."""
        self.send(request)
        while (answer := self.poll(timeout)) is None:
            self.connection.poll(0.5)
        return answer

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self.connection.close()
        self._log.close()

    def _loss(self, status: Status, message: str) -> Loss:
        return Loss(status, message, self._activity.value.decode(errors="replace"), self._output())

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
