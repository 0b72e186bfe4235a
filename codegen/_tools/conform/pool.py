"""Sharing the cases among workers, which are replaced when they crash or hang."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from multiprocessing.connection import wait

from ..._runtime.ops.ways import Tolerance
from .model import Case, Failure, Result, Survey
from .process import Loss, Service, Worker
from .selection import Selection


class Pool:
    def __init__(self, package: str, jobs: int, timeout: float) -> None:
        self._jobs, self._timeout = jobs, timeout
        self._service = Service(
            package, f"{__package__}.worker.serve", preload=f"{__package__}.worker.preload"
        )
        self._pending: dict[Worker, deque[Case]] = {}

    def survey(self, selection: Selection) -> Survey:
        worker = Worker.first(self._service)
        self._pending[worker] = deque()
        self._device = worker.backend.device
        worker.send(selection)
        survey: Survey = worker.answer("reading the database")
        return survey

    def run(self, cases: Sequence[Case], tolerances: Mapping[Case, Tolerance]) -> Iterator[Result]:
        # The checks of one OpInfo and dtype share their samples, so one worker takes them all.
        groups = itertools.groupby(cases, key=lambda case: (case.operator, case.dtype))
        queue = deque(list(group) for _, group in groups)

        def assign(worker: Worker) -> None:
            self._pending[worker] = deque(queue.popleft())
            worker.send([(case, tolerances.get(case)) for case in self._pending[worker]])

        while queue or any(self._pending.values()):
            for worker, pending in self._pending.items():
                if queue and not pending:
                    assign(worker)
            while queue and len(self._pending) < self._jobs:
                assign(Worker(self._service, self._device))
            busy = [worker for worker, pending in self._pending.items() if pending]
            wait([worker.connection for worker in busy], timeout=0.5)
            for worker in busy:
                answer = worker.poll(self._timeout)
                if answer is None:
                    continue
                case = self._pending[worker].popleft()
                if isinstance(answer, Loss):
                    if rest := self._pending.pop(worker):
                        queue.appendleft(list(rest))
                    worker.close()
                    answer = _lost(case, answer)
                yield answer

    def close(self) -> None:
        while self._pending:
            self._pending.popitem()[0].close()


def _lost(case: Case, loss: Loss) -> Result:
    sample, _, arguments = loss.activity.partition(" ")
    failure = Failure(int(sample) if sample else None, arguments, loss.message, loss.output)
    return Result(case, loss.status, failed_calls=1, failures=(failure,))
