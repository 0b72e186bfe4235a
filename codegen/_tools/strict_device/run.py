"""The plug-in's active part: the `device` fixture, a wait after each test, and a usage count."""

import re
from collections.abc import Generator
from typing import Any

import pytest
import torch

# Imported by name, so that a test that patches torch.accelerator does not affect the plug-in.
from torch.accelerator import memory_stats, synchronize

from ..._runtime import compat

_NONE_USED_IT = (
    "Give the tests the `device` fixture, or add --as-cuda if they are written for CUDA. A test "
    "that is skipped does not count."
)
_RUNS_NO_TEST = ("collectonly", "setuponly", "setupplan", "show_fixtures_per_test")
_DEVICE = torch.device(compat.backend_name(), 0)
_INDICES = range(torch.accelerator.device_count())


@pytest.fixture(scope="session")
def device() -> torch.device:
    """The strict device."""
    return _DEVICE


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(StrictRun())


class StrictRun:
    def __init__(self) -> None:
        self._allocations_before: list[int] = []
        self._ran = self._used = 0
        self._has_failed = self._keeps_its_device = False

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Generator[None, Any, Any]:
        """If a project's own `device` fixture gives the CPU, substitute the strict device."""
        value = yield
        is_cpu = isinstance(value, str | torch.device) and str(value) in ("cpu", "cpu:0")
        if fixturedef.argname != "device" or not is_cpu or self._keeps_its_device:
            return value
        value = str(_DEVICE) if isinstance(value, str) else _DEVICE
        assert fixturedef.cached_result
        fixturedef.cached_result = (value, fixturedef.cached_result[1], None)
        return value

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._keeps_its_device = _lists_its_devices(item)
        self._allocations_before = _allocations()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        """Synchronise after a test, so that its races and queued work are not the next test's."""
        try:
            return (yield)
        finally:
            for index in _INDICES:
                synchronize(index)

    pytest_runtest_teardown = pytest_runtest_call

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, Any]:
        report = yield
        if report.when == "call":
            # Stored on the report, the only thing that pytest-xdist sends to the main process.
            report.used_strict_device = _allocations() != self._allocations_before
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        is_subtest = hasattr(report, "context")
        is_skipped = report.skipped and not hasattr(report, "wasxfail")
        if report.when == "call" and not is_subtest and not is_skipped:
            self._ran += 1
            self._used += getattr(report, "used_strict_device", False)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        is_worker = hasattr(session.config, "workerinput")
        if self._used or is_worker or any(map(vars(session.config.option).get, _RUNS_NO_TEST)):
            return
        if exitstatus == pytest.ExitCode.OK and session.testscollected:
            self._has_failed = True
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        told = f"{self._used} of the {self._ran} tests that ran used the device '{_DEVICE.type}'"
        if self._has_failed:
            terminalreporter.write_line(f"FAILED: {told}. {_NONE_USED_IT}", red=True)
        elif self._ran:
            terminalreporter.write_line(f"{told}.")


def _allocations() -> list[int]:
    """How many blocks each device has given out, to tensors and to the results of operators."""
    counts = map(memory_stats, _INDICES)
    return [each["allocation.all.allocated"] for each in counts]


def _lists_its_devices(item: pytest.Item) -> bool:
    """Whether the test is parametrized over `device`, in which case "cpu" is meant literally."""
    for mark in item.iter_markers("parametrize"):
        names = mark.args[0] if mark.args else mark.kwargs["argnames"]
        if "device" in (re.findall(r"\w+", names) if isinstance(names, str) else names):
            return True
    return False
