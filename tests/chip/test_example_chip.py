"""examples/npu. Its train.py is run, and its output checked, by docs/chip/npu.md."""

from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parent / "scripts"


def test_it_overrides_no_template(example):
    assert "templates" not in (example / "pebble.yaml").read_text()
    assert {path.suffix for path in (example / "driver").glob("*.*")} == {".py"}


@pytest.mark.slow
def test_ddp_on_two_ranks(pebble, example, two_ranks):
    output = two_ranks(pebble, example / "ddp.py", TORCH_PEBBLE_SANITIZE="1")
    assert "gradients equal those of one process" in output
    assert "all_reduce: 5\nstaged: {}" in output


@pytest.mark.slow
def test_fsdp2_raises_no_false_alarm(pebble, two_ranks):
    assert "only the planted race was found" in two_ranks(pebble, SCRIPTS / "sanitized_fsdp.py")


@pytest.mark.slow
def test_gloo_serves_the_collectives_that_it_lacks(pebble, two_ranks):
    kinds = ("of_strided_ids", "between_queued_work", "in_a_subgroup", "as_a_function")
    own = ["all_reduce", *(f"all_reduce_{kind}" for kind in kinds), "broadcast", "all_gather"]
    assert "all are right" in two_ranks(pebble, SCRIPTS / "own_collectives.py", "pebble", *own)


@pytest.mark.slow
def test_its_dtypes_layouts_fused_operators_and_driver(pebble, run_checks):
    checks = ["dtypes", "layouts", "fused", "python_driver"]
    run_checks(pebble, "pebble", ["driver", "device", "kernels", "schema_operators"], checks)


@pytest.mark.slow
def test_both_ways_of_compiling(pebble, run_checks, tmp_path):
    run_checks(pebble, "pebble", [], ["compiled"], TORCHINDUCTOR_CACHE_DIR=str(tmp_path))


EXITS = {
    "with work queued": "",
    "with tensors that other streams use": "x.record_stream(torch.pebble.Stream()); keep = [x]",
    "with a handler that uses the device": "atexit.register(lambda: print((x + 1).sum().item()))",
    "after backward": "torch.nn.functional.linear(x.requires_grad_(), x).sum().backward()",
}


@pytest.mark.slow
@pytest.mark.parametrize("ending", EXITS.values(), ids=EXITS)
def test_the_process_exits_cleanly(pebble, python, ending):
    script = (
        "import atexit; atexit.register(lambda: print(x.sum().item()))\n"
        "import torch, torch_pebble\n"
        "x = torch.ones(300, 300, device='pebble'); event = torch.pebble.Event(); event.record()\n"
        f"for _ in range(20): torch.nn.functional.linear(x, x)\n{ending}"
    )
    output = python(pebble, "-c", script, timeout=120)
    printed = {line for line in output.splitlines() if not line.startswith("Compiling device")}
    assert printed - {"180000.0"} == {"90000.0"}
