"""`backendgen fuzz` as a user runs it: on the reference device, and on one with planted faults."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch_npy

PATH = os.pathsep.join([str(Path(__file__).parent), str(Path(torch_npy.__file__).parents[1])])
COMMAND = """
import atexit, sys
from backendgen._cli import main
atexit.register(lambda: "torch" in sys.modules and print("The command imported torch."))
main()
"""
RUNNER = """
import multiprocessing, sys, torch
for script in sys.argv[1:]:
    process = multiprocessing.get_context("fork").Process(target=exec, args=(script, {}))
    process.start()
    process.join()
    print("status", process.exitcode, flush=True)
"""


def fuzz(*arguments, status, **environment):
    finished = subprocess.run(
        [sys.executable, "-c", COMMAND, "fuzz", *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": PATH, **environment},
        capture_output=True,
        text=True,
        timeout=900,
    )
    output = finished.stdout + finished.stderr
    assert finished.returncode == status, output
    assert "imported torch" not in output
    return output


def reports_in(output):
    """Each printed program, by what its heading says is wrong."""
    reports = re.split(r"^(?=# Seed )", output.partition("\nRan ")[0], flags=re.MULTILINE)[1:]
    return {each.partition("\n")[0].partition(": ")[2]: each for each in reports}


def statuses_of(scripts):
    """Run each in a process of its own, forked from one that has imported only torch."""
    finished = subprocess.run(
        [sys.executable, "-c", RUNNER, *scripts],
        env={**os.environ, "PYTHONPATH": PATH},
        capture_output=True,
        text=True,
        check=True,
    )
    # Each failure must be an assertion, since a script that cannot even start also exits with 1.
    assert finished.stderr.count("\nAssertionError") == finished.stdout.count("status 1")
    return [int(each) for each in re.findall(r"^status (-?\d+)$", finished.stdout, re.MULTILINE)]


@pytest.fixture(scope="module")
def findings():
    return fuzz("faulty_backend", "--programs", 70, status=1)


def test_the_reference_device_passes():
    # The reference kernels follow PyTorch 2.13. In 2.16 the CPU's int64 arange has another length
    # for fractional bounds.
    has_changed = len(torch.arange(0.5, 4.5, 1.5, dtype=torch.int64)) == 3
    skipped = ["--skip", "arange"] if has_changed else []
    output = fuzz("torch_npy", "--programs", 300, *skipped, status=0)
    counts = re.search(
        r"(\d+) on the device, 0 staged, \d+ by fallback. (\d+) were refused", output
    )
    assert int(counts[1]) > 4000 and int(counts[2]) > 30
    assert "itself" not in output
    assert "0 of 300 programs failed" in output


def test_each_planted_fault_is_printed_as_a_short_program_that_fails(findings):
    headings = [
        "getitem changes what it should leave alone",
        "(add|sub|mul|div) differs from the CPU",
        "getitem crashes",
        r"\w+Backward\d differs from the CPU",
    ]
    reports = reports_in(findings)
    scripts = [next(reports[key] for key in reports if re.match(each, key)) for each in headings]
    for script in scripts:
        body = script.partition("def program(device):\n")[2].partition("\n\n")[0]
        assert body.count(" = ") <= 8, script
    assert statuses_of(scripts) == [1, 1, -11, 1]


def test_the_run_goes_on_after_a_crash(findings):
    assert "# Seed " in findings.partition("getitem crashes")[2]
    assert "Ran 70 programs on npy" in findings


@pytest.mark.slow
def test_a_seed_gives_the_same_program_in_any_run_and_a_hang_is_reported(findings):
    crash = reports_in(findings)["getitem crashes"]
    seed = re.match(r"# Seed (\d+)", crash)[1]
    arguments = ("--seed", seed, "--programs", 1, "--timeout", 3)
    output = fuzz("faulty_backend", *arguments, status=1, FAULTY_BACKEND_HANGS="1")
    hang = reports_in(output)["getitem hangs"]
    assert re.search(r"\n    v\d+ = v\d+\[.*\n\n", crash)[0] in hang
    assert "faulthandler.dump_traceback_later(3, exit=True)" in hang


@pytest.mark.slow
def test_a_missing_package_is_an_error():
    assert "There is no package 'torch_absent'" in fuzz("torch_absent", status=1)


def test_a_run_that_judges_nothing_does_not_pass():
    assert "No call was judged" in fuzz("torch_npy", "--programs", 1, "--skip", "*", status=1)
