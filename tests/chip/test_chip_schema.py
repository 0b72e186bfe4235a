"""Mistakes in the keys that describe a chip, and what `explain` and `scan` make of those keys."""

import json
from pathlib import Path

import pytest
from backendgen._errors import InputError

CHIP = "dtypes: [float32, int32, bool], narrow: {int64: int32}"
DRIVER = "driver: {sources: driver.c}\n"
TILED = DRIVER + "layouts: {tiled: {nbytes: size, pack: pack, unpack: unpack}}\n"


def kernel(name, keys):
    return f"ops: {{{name}: {{device_kernel: {{{keys}}}}}}}"


MISTAKES = [
    ("dtypes: [float32]", "", "needs bool"),
    ("dtypes: [flaot32, bool]", "", "Did you mean 'float32'?"),
    ("dtypes: [bool], narrow: {int64: int32}", "", "needs int32"),
    ("dtypes: [bool, int32, int64], narrow: {int64: int32}", "", "also narrowed"),
    ("narrow: {float64: float32}", "", "only int64 can be narrowed"),
    (CHIP + ", autocast_dtype: float16", "", "it has no half type"),
    ("autocast_dtype: float32", "", "Write float16 or bfloat16."),
    (CHIP, DRIVER + kernel("neg", "function: f, dtypes: int64"), "narrowed, so no kernel gets it"),
    (CHIP, DRIVER + kernel("neg", "function: f, dtypes: half"), "not in 'backend.dtypes'"),
    ("", DRIVER + kernel("neg", "function: f, python: a.b, dtypes: half"), "Keep one of them."),
    ("", DRIVER + kernel("neg", "python: neg, dtypes: half"), "a file in the driver's folder"),
    ("", DRIVER + kernel("neg", "function: f, dtypes: half, metadata: {self: x}"), "field 'x'"),
    ("", "driver: {python: a.B, sources: a.c}", "'sources' cannot go with 'python'"),
    ("", "driver: {python: a.B}\n" + kernel("neg", "function: f, dtypes: half"), "is in Python"),
    ("", TILED + kernel("mm", "function: f, dtypes: half, layouts: {mat2: tile}"), "mean 'tiled'"),
    ("", TILED + kernel("mm", "function: f, dtypes: half, layouts: {mat: tiled}"), "mean 'mat2'"),
    ("", TILED + kernel("mm", "function: pack, dtypes: half"), "pack is also a device kernel"),
    (
        "",
        TILED + kernel("_foreach_neg_", "function: f, dtypes: half, layouts: {self: tiled}"),
        "a packed copy can only be read",
    ),
    ("", DRIVER + "layouts: {tiled: {nbytes: size, pack: pack}}", "missing key 'unpack'"),
    ("", "layouts: {tiled: {nbytes: a, pack: b, unpack: c}}", "a layout needs a driver"),
    ("", DRIVER + "collectives: {allreduce: {function: f, dtypes: half}}", "mean 'all_reduce'"),
    ("", DRIVER + "collectives: {broadcast: {dtypes: half}}", "missing key 'function'"),
    ("", "hooks: {compiler: a.b}", "Did you mean 'compile'?"),
    ("", "ops: {addmm: {fused: self}}", "not one of PyTorch's composites"),
    ("", "ops: {reshape: {fused: self}}", "returns a view"),
    ("", "ops: {is_nonzero: {fused: self}}", "returns only tensors"),
    ("", "ops: {linear: {fused: {when: 'True'}}}", "missing key 'call'"),
    ("", "ops: {linear: {fused: {call: input, when: wieght}}}", "Did you mean 'weight'?"),
    ("", "ops: {linear: {fused: torch.ops.acme.lin(input)}}", "unknown operator 'lin'"),
    ("", "ops: {linear: {fused: input, derivatives: {input: grad}}}", "is ambiguous"),
    ("", "ops: {linear: {expr: input}}", "with 'fused'"),
]


@pytest.mark.parametrize(("backend", "rest", "message"), MISTAKES, ids=[m[2] for m in MISTAKES])
def test_a_mistake_is_named_with_its_place(cli, tmp_path, backend, rest, message):
    schema = tmp_path / "acme.yaml"
    schema.write_text(f"schema_version: 1\nbackend: {{name: acme, {backend}}}\n{rest}")
    with pytest.raises(InputError) as raised:
        cli("generate", schema, "-o", tmp_path / "out")
    assert message in str(raised.value) and "acme.yaml:" in str(raised.value)
    assert not (tmp_path / "out").exists()


def test_an_attention_kernel_that_nothing_chooses_gets_a_warning(cli, tmp_path):
    entry = "_scaled_dot_product_efficient_attention: {kernel: own.attention}"
    (tmp_path / "a.yaml").write_text(
        f"schema_version: 1\nbackend: {{name: acme}}\nops: {{{entry}}}"
    )
    assert "never calls" in cli("generate", tmp_path / "a.yaml", "-o", tmp_path / "out")


def test_explain_shows_the_route_and_the_layout(cli, example):
    routes = cli("explain", example / "pebble.yaml", "linear").partition("linear.out")[0]
    assert routes.count("fused: torch.ops.pebble.tiled_linear(input, weight, bias), when") == 2
    assert "with weight as tiled" in cli("explain", example / "pebble.yaml", "tiled_linear")


PROGRAM = """
import torch
layer = torch.nn.Linear(4, 4)
layer(torch.ones(2, 4)).relu().sum().backward()
with torch.inference_mode():
    layer(torch.ones(2, 4))
    torch.nn.functional.linear(torch.ones(2, 4), torch.ones(4))
torch.special.airy_ai(torch.ones(2))
torch.ones(2).double().sqrt()
torch.isin(torch.arange(3), torch.arange(2)), torch.fft.rfft(torch.ones(2))
"""


def test_scan_lists_what_generated_kernels_leave_and_the_chip_refuses(cli, example, tmp_path):
    (script := tmp_path / "program.py").write_text(PROGRAM)
    files = ("--json", tmp_path / "json", "--fragment", tmp_path / "more.yaml")
    cli("scan", example / "pebble.yaml", script, *files)
    report = json.loads((tmp_path / "json").read_text())
    served = {(each["operator"], each["served_by"]): each for each in report["operators"]}
    assert served["aten::linear", "fused"]["calls"]["forward"] == 2
    assert served["pebble::tiled_linear", "device kernel"]["calls"]["forward"] == 2
    assert served["aten::addmv", "generated kernel"]["calls"]["forward"] == 1
    assert [each["operator"] for each in report["to_write"]] == ["aten::special_airy_ai"]
    refused = {(each["operator"][6:], each["dtype"]) for each in report["refused"]}
    assert refused == {("_to_copy", "float64"), ("sqrt", "float64"), ("_fft_r2c", "complex64")}
    assert "{python: kernels.special_airy_ai, dtypes: [float32]}" in files[3].read_text()


DECLINED = """
import torch
x, norm = torch.ones(4, 2, requires_grad=True), torch.nn.BatchNorm1d(2)
norm(x), torch.dropout(x, 0.5, True)
norm.eval()(x), torch.dropout(x, 0.5, False)
"""


def test_scan_fuses_and_refuses_only_what_the_device_does(cli, tmp_path):
    (script := tmp_path / "program.py").write_text(DECLINED)
    cli("scan", Path(__file__).parent / "slate/schema.yaml", script, "--json", tmp_path / "json")
    report = json.loads((tmp_path / "json").read_text())
    calls = {each["operator"]: each["calls"]["forward"] for each in report["operators"]}
    assert report["refused"] == []
    assert calls["slate::mark"] == 2
    assert calls["aten::native_batch_norm"] == calls["aten::native_dropout"] == 1
