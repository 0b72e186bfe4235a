"""A fault in each part of examples/npu is found."""

import json

import pytest

pytestmark = pytest.mark.slow

SDK, DRIVER = "_driver/sources/sdk.py", "_driver/sources/driver.py"
# The fault to plant, and what `verify` then reports for one training step of the Llama.
FOR_VERIFY = {
    "tiling": (
        (SDK, "TILE, across, TILE).swapaxes(1, 2)", "TILE, across, TILE).transpose(0, 2, 3, 1)"),
        "the layout 'tiled' changes 'weight'",
    ),
    "untiling": (
        (SDK, "tiles.swapaxes(1, 2).reshape", "tiles.reshape"),
        "the layout 'tiled' changes 'weight'",
    ),
    "matmul": ((SDK, "axes=([1, 2], [1, 3])", "axes=([1, 2], [1, 2])"), "aten::linear on pebble"),
    "norm": (
        (SDK, "keepdims=True) + eps", "keepdims=True) + 1e3 * eps"),
        "aten::rms_norm on pebble",
    ),
    "attention": (
        (SDK, "dtype=np.bool_), scores", "1, dtype=np.bool_), scores"),
        "aten::scaled_dot_product_attention on pebble disagrees with the CPU\n  result 0",
    ),
    "attention's gradient": (
        (SDK, "scores.mT @ q,", "scores @ q,"),
        "scaled_dot_product_attention on pebble disagrees with the CPU\n  the gradient of key",
    ),
    "the schema's derivative": (
        ("_derivatives.py", "return grad @ weight", "return grad @ weight.abs()"),
        "aten::linear on pebble disagrees with the CPU\n  the gradient of input",
    ),
    "narrowed indices": (
        (
            "_sources/gather.c",
            "row = table_at + shared * pitch",
            "row = table_at + shared / 2 * pitch",
        ),
        "aten::index_select on pebble",
    ),
    "the queue's order": (
        (DRIVER, "stream.submit(sdk.run_program,", "Queue().submit(lambda *_: None,"),
        "on pebble disagrees with the CPU",
    ),
}
STEP = """
import sys, torch, torch_pebble
sys.path.insert(0, sys.argv[1])
from llama import Llama, batch, loss_of
with torch.pebble.verify(save_to=None):
    loss_of(Llama().to("pebble"), batch(0, 2).to("pebble")).backward()
"""


def test_verify_finds_nothing_in_the_example_itself(pebble, example, python):
    python(pebble, "-c", STEP, example)


@pytest.mark.parametrize(("change", "finding"), FOR_VERIFY.values(), ids=FOR_VERIFY)
def test_verify_finds(faulty_pebble, example, python, change, finding):
    output = python(faulty_pebble(*change), "-c", STEP, example, status=1)
    assert "VerificationError" in output and finding in output


def test_verify_finds_a_fault_in_the_all_reduce(faulty_pebble, example, two_ranks):
    project = faulty_pebble(SDK, ".sum(axis=0, dtype=precision)", ".max(axis=0)")
    output = two_ranks(project, example / "ddp.py", status=1, TORCH_PEBBLE_VERIFY="1")
    assert "c10d::all_reduce on pebble is wrong" in output


def conform(python, project, report, *arguments, status):
    command = ("-c", "from backendgen._cli import main; main()", "conform", "torch_pebble")
    output = python(project, *command, *arguments, "--json", report, "--jobs=1", status=status)
    return output, json.loads(report.read_text())["results"] if report.exists() else None


def test_conform_finds_a_fused_gradient_and_follows_the_dtypes(faulty_pebble, python, tmp_path):
    project = faulty_pebble(SDK, "weights.mT @ grad", "weights.mT @ grad / 2")
    operators = ("--op", "scaled_dot_product_attention,linear,argmax,double")
    checks = ("--check", "forward,gradient", "--dtype", "all", "--require-device")
    _, results = conform(python, project, tmp_path / "json", *operators, *checks, status=1)
    assert {each["dtype"] for each in results} == {"float32", "bfloat16", "int32", "int64", "bool"}
    found = {
        (each["operator"], each["check"], each["status"]) for each in results if "finding" in each
    }
    assert found == {("nn.functional.scaled_dot_product_attention", "gradient", "wrong")}
    assert {each["status"] for each in results if each["operator"] == "double"} == {"skipped"}


def test_conform_names_the_dtypes_that_the_device_has(pebble, python, tmp_path):
    output, _ = conform(python, pebble, tmp_path / "json", "--dtype", "float64", status=1)
    assert "The device has no float64. With --dtype, choose from bool, int32" in output
