import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch_npy
from backendgen._cli.generate import generate
from backendgen._tools.bench.meters import time_in_turn
from backendgen._tools.bench.model import Job, Measurement
from backendgen._tools.bench.report import print_report
from backendgen._tools.bench.rows import ROWS
from backendgen._tools.bench.worker import Work
from backendgen._tools.conform.model import Status
from backendgen._tools.conform.worker.trial import tensors_in
from rich.console import Console

# The command's own process must do without PyTorch.
COMMAND = "import sys; sys.modules['torch'] = None; from backendgen._cli import main; main()"
PATH = [Path(__file__).parent, Path(torch_npy.__file__).parents[1]]
PORT = """
schema_version: 1
backend: {name: acme}
driver: {sources: [driver.c]}
fallback: error
ops:
  erfinv: {expr: scipy.special.erfinv(self)}
  add.Tensor: {device_kernel: {function: acme_add, dtypes: [float32], contiguous: false}}
"""


def bench(*arguments, path=PATH, status=0):
    finished = subprocess.run(
        [sys.executable, "-c", COMMAND, "bench", *arguments],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, path))},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished.stdout + finished.stderr


def rows_in(printed):
    return [line.split() for line in printed.splitlines() if line.partition(" ")[0] in ROWS]


def test_a_row_that_fails_does_not_stop_the_run():
    printed = bench("uneven_backend", "--op", "remainder,erf*", "--op", "to.float16", status=1)
    statuses = [(row[0], row[-1]) for row in rows_in(printed)]
    assert statuses == [("remainder", "crash"), ("erfinv", "error"), ("to.float16", "native")]
    assert "remainder: the process was killed by signal 9" in printed
    assert "erfinv: NotImplementedError: no erfinv [here]" in printed
    assert "1 of 3 rows ran on the device" in printed


@pytest.mark.measures_memory
def test_memory_is_measured_above_the_inputs_and_is_bounded():
    usual, tenfold = rows_in(bench("uneven_backend", "--memory", "--op", "sum.short*", status=1))
    device, cpu, data = map(float, usual[1:4])
    assert (device, cpu, data) == (pytest.approx(100, abs=3), pytest.approx(2, abs=1), 8)
    assert tenfold == ["sum.short_rows", "error"]


@pytest.mark.slow
def test_work_that_crosses_the_host_is_not_on_the_device(tmp_path):
    (tmp_path / "acme.yaml").write_text(PORT)
    generate(tmp_path / "acme.yaml", tmp_path / "acme")
    driver = tmp_path / "acme/torch_acme/driver/driver.c"
    driver.write_text(driver.read_text().replace("return BG_DECLINED", "return BG_OK"))
    printed = bench("torch_acme", "--op", "add,erfinv,cumsum,to", path=[tmp_path / "acme"])
    assert {row[0]: row[-1] for row in rows_in(printed)} == {
        "add.broadcast": "native",
        "erfinv": "staged",
        "to.float16": "staged",
        "cumsum": "fallback",
    }
    assert "to.float16: staged through the host: aten::copy_" in printed
    assert "cumsum: ran on the CPU: aten::cumsum" in printed
    assert "1 of 4 rows ran on the device" in printed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["torch_npy", "--op", "erfinf"], 1, "matches no row. Did you mean 'erfinv'"),
        (["torch_absent"], 1, "There is no package 'torch_absent'"),
        (["./acme"], 2, "is not an import name"),
        (["torch_npy", "--op", "add", "--timeout", "0.1"], 1, "add.broadcast: no answer in 0.1 s"),
    ],
)
def test_a_run_that_cannot_take_place(arguments, status, message):
    assert message in bench(*arguments, status=status)


@pytest.mark.slow
@pytest.mark.parametrize("row", ROWS)
def test_both_sides_of_a_row_do_the_same_work(row):
    with torch.npy.fallback("error"):
        ours, theirs = (tensors_in(Work(row, 1, device)()) for device in ("npy", "cpu"))
    assert [(t.shape, t.dtype, "npy") for t in theirs] == [
        (t.shape, t.dtype, t.device.type) for t in ours
    ]
    assert any(t.requires_grad for t in ours) == row.endswith(".backward")


def test_the_report_has_the_costliest_first_and_a_mean_for_the_device_alone(capsys):
    ratios = {Status.NATIVE: 2, Status.FALLBACK: 1 / 32, Status.DECOMPOSED: 8, Status.RIGHT: 32}
    measurements = [
        Measurement(Job(row), status, ratio=ratios[status])
        for row, status in zip(["svd", "stft", "cumsum", "unique"], ratios, strict=True)
    ]
    print_report(Console(width=120), measurements)
    printed = capsys.readouterr().out
    assert [(row[0], row[-1]) for row in rows_in(printed)] == [
        ("unique", "unknown"),
        ("cumsum", "decomposed"),
        ("svd", "native"),
        ("stft", "fallback"),
    ]
    assert "On the device: geometric mean 4.00x, worst 8.00x (cumsum)." in printed
    assert "All that ran: geometric mean 2.00x, worst 32.00x (unique)." in printed


@pytest.mark.parametrize(
    ("costs", "patience", "medians"),
    [
        # Two pairs warm up, and in the fourth only one side is disturbed.
        ([99, 1, 99, 1, 3, 1, 300, 1, 6, 2, 6, 2, 6, 2, 30, 10, 30, 10], 1000, (3, 6, 2)),
        ([99, 1, 50, 2], 20, (25, 50, 2)),
    ],
)
def test_the_ratio_is_the_median_of_pairs_run_in_turn(monkeypatch, costs, patience, medians):
    spent = []
    monkeypatch.setattr("time.perf_counter", lambda: sum(spent))

    def work():
        spent.append(costs[len(spent)])

    assert time_in_turn(work, work, duration=0, patience=patience) == medians
    assert spent == costs
