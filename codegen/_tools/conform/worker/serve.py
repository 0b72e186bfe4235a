"""A worker's life: import the backend, then answer requests until the command goes away."""

from __future__ import annotations

import contextlib
import faulthandler
import os
import re
import resource
import signal
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from ...._runtime.ops.ways import Tolerance
from ..model import Case, ConformError, Failure, Result, Status, Survey
from ..selection import Selection
from . import database
from .core import core_operators
from .device import Device
from .judge import Judge, Mismatch
from .outcome import run
from .trial import LeftOut, Trial, first_line
from .trials import trials_of

_EXAMPLES_KEPT = 5
_NUMBERS = re.compile(r"[-+\d., ]+(e[-+]\d+)?j?")


def serve(connection: Connection, activity: Any, log: str, package: str, device_name: str) -> None:
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    faulthandler.enable(descriptor, all_threads=False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")

    def announce(trial: Trial) -> None:
        activity.value = f"{trial.sample} {trial.describe()}".encode()[: len(activity) - 1]

    try:
        device = Device.load(package, device_name)
    except ConformError as error:
        connection.send(error)
        return
    connection.send(device.name)
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            request = connection.recv()
            if isinstance(request, Selection):
                connection.send(_survey(device, request))
                continue
            for case, tolerance in request:
                activity.value = b""
                os.ftruncate(descriptor, 0)
                connection.send(run_case(device, case, tolerance, announce))


def _survey(device: Device, selection: Selection) -> Survey:
    cases = tuple(database.cases(selection))
    return Survey(device.backend, tuple(database.ENTRIES), cases, core_operators())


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
            failure = Failure(trial.sample, trial.describe(), first_line(error), _traceback(error))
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
    elif not device.backend.counts_fallbacks:
        status = Status.RIGHT
    elif fallbacks:
        status = Status.FALLBACK
    elif staged:
        status = Status.STAGED
    else:
        status = Status.DECOMPOSED if decompositions else Status.NATIVE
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
    """Those of `suspects` that the calls themselves stage, and not our copies around them.

    Reading the counts around every call would take longer than making some calls again.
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


def _traceback(error: BaseException) -> str:
    """The innermost frames of the first cause, which is where a kernel went wrong."""
    while error.__cause__ is not None:
        error = error.__cause__
    return "".join(traceback.format_exception(error, limit=-4, chain=False))[-3000:].rstrip()
