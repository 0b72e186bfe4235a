"""Called by a report's scripts: rerun one sample in this process, letting exceptions through."""

from __future__ import annotations

from ..model import Case, Check
from .device import Device
from .judge import Judge
from .trial import LeftOut, Trial
from .trials import trials_of


def replay(
    package: str, operator: str, dtype: str, check: str, sample: int | None, device: str
) -> None:
    case = Case(operator, dtype, Check(check))
    judge = Judge(Device.load(package, device), case, None)
    for trial in trials_of(case):
        if isinstance(trial, Trial) and sample in (None, trial.sample):
            print(f"{operator}{trial.describe()}", flush=True)
            try:
                judge.judge(trial)
            except LeftOut as reason:
                print(f"  left out: {reason}")
            else:
                print("  right")
