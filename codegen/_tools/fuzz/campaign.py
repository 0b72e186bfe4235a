"""Run the programs of a range of seeds, and report each kind of fault once."""

from __future__ import annotations

import textwrap
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from ..conform.model import Status
from ..conform.process import Loss, Service, Worker
from .model import Fault, Judge, Kind, Program, Spell, Verdict, Write
from .script import script
from .shrink import shrink

# How many runs to spend on shrinking. Each run of a program that hangs takes the whole timeout, and
# each run of one that crashes needs a new worker.
_TRIES = {Kind.HANGS: 1, Kind.CRASHES: 8}
_USUAL_TRIES, _COMPILED_TRIES = 200, 12


class Campaign:
    def __init__(
        self,
        package: str,
        skip: tuple[str, ...],
        timeout: float,
        say: Callable[[str], None],
        compiled: bool = False,
    ) -> None:
        self._compiled = compiled
        self._skip, self._timeout, self._say = skip, timeout, say
        module = f"{__package__}.worker.serve"
        self._service = Service(package, module, preload=module)
        self._worker = Worker.first(self._service)
        self._backend = self._worker.backend
        self._total = Verdict()
        self._faults: Counter[tuple[str, Kind]] = Counter()

    def run(self, seeds: range) -> bool:
        """Whether no program failed, and some call was judged."""
        started = time.monotonic()
        for seed in seeds:
            verdict = self._verdict(seed)
            self._total.served += verdict.served
            self._total.refused += verdict.refused
            self._total.left_out += verdict.left_out
            if fault := verdict.fault:
                self._faults[fault.operator, fault.kind] += 1
                if self._faults[fault.operator, fault.kind] == 1:
                    self._report(seed, fault)
        self._summarize(seeds, time.monotonic() - started)
        is_vacuous = not (self._faults or self._total.served or self._total.refused)
        if is_vacuous:
            self._say("No call was judged, so the run does not pass.")
        return not self._faults and not is_vacuous

    def close(self) -> None:
        self._worker.close()

    def _verdict(self, seed: int) -> Verdict:
        program = self._ask(Write(seed))
        if isinstance(program, Verdict):
            return program
        if not isinstance(program, Loss):
            return self._judge(program)
        # Writing a program runs it only on the CPU, yet the worker was lost. If a fresh worker can
        # write it, an earlier program must have corrupted the old one.
        if not isinstance(self._ask(Write(seed)), Loss):
            message = f"{program.message}, after the program of seed {seed - 1} or an earlier one"
            return Verdict(Fault((), "the backend", Kind.CRASHES, f"{message}\n{program.output}"))
        return Verdict(left_out=Counter([f"the CPU itself crashes or hangs (seed {seed})"]))

    def _judge(self, program: Program) -> Verdict:
        answer: Verdict | Loss = self._ask(Judge(program, self._skip, self._compiled))
        if not isinstance(answer, Loss):
            return answer
        if not answer.activity.strip():
            return Verdict(left_out=Counter(["the CPU itself crashes or hangs"]))
        step, operator = answer.activity.split()
        kind = Kind.HANGS if answer.status is Status.TIMEOUT else Kind.CRASHES
        message = f"{answer.message}\n{answer.output}"
        return Verdict(Fault(program[: int(step) + 1], operator, kind, message))

    def _literals(self, program: Program) -> Mapping[str, str]:
        answer = self._ask(Spell(program))
        return answer if isinstance(answer, dict) else {}

    def _ask(self, request: Write | Judge | Spell) -> Any:
        answer = self._worker.ask(request, self._timeout)
        if isinstance(answer, Loss):
            self._renew()
        return answer

    def _renew(self) -> None:
        self._worker.close()
        self._worker = Worker(self._service, self._backend.device)

    def _report(self, seed: int, fault: Fault) -> None:
        if fault.program:
            tries = _TRIES.get(fault.kind, _COMPILED_TRIES if self._compiled else _USUAL_TRIES)
            fault = shrink(fault, lambda each: self._judge(each).fault, self._literals, tries)
        heading = f"Seed {seed}: {fault.operator} {fault.kind.value}\n{fault.message.strip()}"
        self._say(textwrap.indent(heading, "# ", lambda line: True))
        self._say(script(fault, self._backend, self._timeout) if fault.program else "")

    def _summarize(self, seeds: range, seconds: float) -> None:
        served, device = self._total.served, self._backend.device
        self._say(
            f"Ran {len(seeds)} programs on {device} in {seconds:.0f} s, "
            f"with seeds {seeds[0]} to {seeds[-1]}."
        )
        right = f"{served.total()} calls were right"
        if self._backend.counts_staging:
            right += (
                f": {served[Status.NATIVE]} on the device, {served[Status.STAGED]} staged, "
                f"{served[Status.FALLBACK]} by fallback"
            )
        self._say(f"{right}. {self._total.refused} were refused, as on the CPU.")
        for reason, count in self._total.left_out.most_common():
            self._say(f"Not judged, {count}: {reason}.")
        for (operator, kind), count in self._faults.most_common():
            self._say(f"Failed, {count}: {operator} {kind.value}.")
        self._say(f"{self._faults.total()} of {len(seeds)} programs failed.")
