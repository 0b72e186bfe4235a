"""Run the selected cases and put the report together."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn
from rich.text import Text

from .known import Known
from .model import Case, ConformError, Result, Status, Survey
from .pool import Pool
from .report import Report, Verdict, judge
from .selection import Selection, suggestion
from .terminal import print_verdict


@dataclass(frozen=True)
class Sweep:
    package: str
    selection: Selection
    known: Sequence[Known]
    # The results of the report given to --rerun. Those that failed, fell back or were staged are
    # run again, and the rest are kept.
    earlier: Sequence[Result] | None
    earlier_counts_staging: bool
    require_native: bool
    require_device: bool
    jobs: int
    timeout: float
    verbose: bool

    def run(self, console: Console) -> Report:
        started = time.monotonic()
        with contextlib.closing(Pool(self.package, self.jobs, self.timeout)) as pool:
            with console.status("Loading PyTorch's operator database"):
                survey = pool.survey(self.selection)
            self._check(survey, console)
            cases = self._cases(survey)
            results = {result.case: result for result in self.earlier or ()}
            results |= self._run_cases(pool, cases, console)
        order = survey.cases if self.earlier is None else list(results)
        whole = len({case.operator for case in order}) > len(survey.operators) / 2
        counts_staging = survey.backend.counts_staging and self.earlier_counts_staging
        return Report(
            replace(survey.backend, counts_staging=counts_staging),
            tuple(self._judge(results[case]) for case in order),
            core=survey.core if whole else (),
            require_native=self.require_native,
            seconds=time.monotonic() - started,
            carried_over=len(order) - len(cases),
        )

    def _judge(self, result: Result) -> Verdict:
        return judge(result, self.known, self.require_native, self.require_device)

    def _check(self, survey: Survey, console: Console) -> None:
        self.selection.require_operators(survey.operators)
        if self.require_device and not survey.backend.counts_staging:
            raise ConformError(
                f"--require-device needs torch.{survey.backend.device}.fallback_counts() and "
                f"staging_counts(), and {self.package} does not offer both."
            )
        if self.require_device and not self.earlier_counts_staging:
            raise ConformError(
                "The report given to --rerun does not tell what was staged, which "
                "--require-device needs. Write a new one, without --rerun."
            )
        if self.require_native and not survey.backend.counts_fallbacks:
            raise ConformError(
                f"--require-native needs torch.{survey.backend.device}.fallback_counts(), "
                f"which {self.package} does not offer."
            )
        for known in self.known:
            for pattern in known.operators:
                # Not an error: one file serves several versions of PyTorch.
                if not any(fnmatchcase(operator, pattern) for operator in survey.operators):
                    warning = f"{known.place}: {pattern!r} is not in this PyTorch's database."
                    hint = suggestion(pattern, survey.operators)
                    console.print(Text(warning + hint, "yellow"), soft_wrap=True)

    def _cases(self, survey: Survey) -> Sequence[Case]:
        if self.earlier is not None:
            return [
                result.case
                for result in self.earlier
                if not result.status.is_on_device
                and result.status not in (Status.RIGHT, Status.SKIPPED)
                and result.case.operator in survey.operators
                and self.selection.admits(result.case)
            ]
        if not survey.cases:
            raise ConformError(
                "No case is left: the CPU does not support these operators in these dtypes, or "
                "the checks do not apply to them. Try --dtype all, or leave out --check."
            )
        return survey.cases

    def _run_cases(self, pool: Pool, cases: Sequence[Case], console: Console) -> dict[Case, Result]:
        tolerances = {
            case: known.tolerance
            for known in self.known
            if known.tolerance
            for case in cases
            if known.covers(case)
        }
        results = {}
        bar = Progress(
            *Progress.get_default_columns()[1:],
            MofNCompleteColumn(),
            TextColumn("{task.description}", markup=False),
            console=console,
            transient=True,
            refresh_per_second=4,
            disable=not console.is_terminal,
        )
        with bar:
            task = bar.add_task("", total=len(cases))
            for result in pool.run(cases, tolerances):
                results[result.case] = result
                print_verdict(console, self._judge(result), verbose=self.verbose)
                bar.update(task, advance=1, description=result.case.operator)
        return results
