"""What a worker of `conform` answers: a survey of the database, or the results of cases."""

from __future__ import annotations

import contextlib
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator

from ...._runtime.ops.ways import Tolerance
from ..model import Case, ConformError, Failure, Result, Status, Survey
from ..selection import Selection
from . import database
from .core import core_operators
from .device import Device
from .judge import Judge, Mismatch
from .outcome import run
from .trial import LeftOut, Trial, first_line, innermost_frames
from .trials import trials_of

_EXAMPLES_KEPT = 5
_NUMBERS = re.compile(r"[-+\d., ]+(e[-+]\d+)?j?")


def answer(
    request: Selection | list[tuple[Case, Tolerance | None]],
    device: Device,
    announce: Callable[[str], None],
) -> Iterator[Survey | Result | ConformError]:
    def announce_trial(trial: Trial) -> None:
        announce(f"{trial.sample} {trial.describe()}")

    if isinstance(request, Selection):
        try:
            yield _survey(device, request)
        except ConformError as error:
            yield error
    else:
        for case, tolerance in request:
            yield run_case(device, case, tolerance, announce_trial)


def _survey(device: Device, selection: Selection) -> Survey:
    cases = tuple(database.cases(selection.within(device.dtypes)))
    return Survey(device.backend, tuple(database.INFOS), cases, core_operators())


def run_case(
    device: Device, case: Case, allowance: Tolerance | None, announce: Callable[[Trial], None]
) -> Result:
    started = time.perf_counter()
    judge = Judge(device, case, allowance)
    fallbacks_before, decompositions_before = device.fallbacks(), device.decompositions()
    stagings_before = device.stagings()
    left_out: Counter[str] = Counter()
    failures: list[tuple[Status, Failure]] = []
    judged: list[Trial] = []
    for trial in trials_of(case):
        if isinstance(trial, LeftOut):
            left_out[str(trial)] += 1
            continue
        announce(trial)
        try:
            judge.judge(trial)
        except LeftOut as reason:
            left_out[str(reason)] += 1
            continue
        except Mismatch as mismatch:
            failures.append((Status.WRONG, Failure(trial.sample, trial.describe(), str(mismatch))))
        except Exception as error:
            failure = Failure(
                trial.sample, trial.describe(), first_line(error), innermost_frames(error)
            )
            failures.append((Status.ERROR, failure))
        judged.append(trial)

    fallbacks = tuple(sorted(device.fallbacks() - fallbacks_before))
    decompositions = tuple(sorted(device.decompositions() - decompositions_before))
    staged = _staged_by(device, judged, set(device.stagings() - stagings_before), announce)
    if failures:
        status = failures[0][0]
    elif not judged:
        status = Status.SKIPPED
        left_out = left_out or Counter(["the database has no sample for this check"])
    else:
        status = device.status(fallbacks, staged, decompositions)
    return Result(
        case,
        status,
        seconds=round(time.perf_counter() - started, 3),
        calls=len(judged),
        failed_calls=len(failures),
        failures=_examples([failure for _, failure in failures]),
        fallbacks=fallbacks,
        decompositions=decompositions,
        staged=staged,
        left_out=dict(left_out),
        precise_calls=judge.precise_calls,
        loosened_calls=judge.loosened_calls,
    )


def _staged_by(
    device: Device, trials: list[Trial], suspects: set[str], announce: Callable[[Trial], None]
) -> tuple[str, ...]:
    """The operators in `suspects` that the calls themselves stage, as opposed to conform's copies.

    It repeats calls until all are explained, which is faster than reading the counters around every
    call of the first run.
    """
    staged: set[str] = set()
    for trial in trials:
        if staged >= suspects:
            break
        announce(trial)
        with contextlib.suppress(Exception):
            run(trial, device.name, watch=lambda: device.noting_staged(staged))
    return tuple(sorted(staged))


def _examples(failures: list[Failure]) -> tuple[Failure, ...]:
    """The first failure of each kind, where messages that differ only in numbers are one kind."""
    kinds: dict[str, Failure] = {}
    for failure in failures:
        kinds.setdefault(_NUMBERS.sub("", failure.message), failure)
    return tuple(kinds.values())[:_EXAMPLES_KEPT]
