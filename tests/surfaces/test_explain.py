"""What `backendgen explain` prints. acme/check_dispatch.py compares it with the dispatcher."""

from pathlib import Path

import pytest
from backendgen._cli import app
from backendgen._errors import BackendgenError
from typer.testing import CliRunner

SCHEMA = Path(__file__).parent / "acme" / "schema.yaml"


def explained(name, schema=SCHEMA):
    result = CliRunner().invoke(app, ["explain", str(schema), name], catch_exceptions=False)
    return [" ".join(line.split()) for line in result.output.splitlines()]


def test_a_custom_operator():
    lines = explained("scaled_tanh")
    assert lines[0] == "acme::scaled_tanh(Tensor x, float scale=1.0) -> Tensor"
    assert "PrivateUse1 PrivateUse1 expr: scale * np.tanh(x)" in lines
    assert "AutogradPrivateUse1 Autograd derivatives: x" in lines
    assert "AutocastPrivateUse1 AutocastPrivateUse1 autocast: fp32" in lines


def test_any_form_names_the_whole_group():
    headings = [line for line in explained("add_.Tensor") if line.endswith("form)")]
    assert headings == [
        "aten::add.Tensor (functional form)",
        "aten::add_.Tensor (inplace form)",
        "aten::add.out (out form)",
    ]


def test_an_operator_without_an_entry():
    lines = explained("linear")
    assert "Entry: none" in lines
    assert "PrivateUse1 CompositeImplicitAutograd PyTorch's composite" in lines
    assert "AutocastPrivateUse1 AutocastPrivateUse1 CUDA's policy: lower_precision" in lines


@pytest.mark.parametrize(
    ("name", "message"),
    [("scaled_tan", "Did you mean 'scaled_tanh'"), ("shift", "shift.Tensor, shift.float")],
)
def test_an_unknown_operator(name, message):
    with pytest.raises(BackendgenError, match=message):
        explained(name)


@pytest.mark.parametrize(
    ("name", "served_by"),
    [
        ("native_layer_norm", "the CPU fallback (warn)"),
        ("convolution_overrideable", "the CPU fallback (warn)"),
        ("_thnn_fused_lstm_cell", "the built-in composite recurrent_cells.lstm_cell"),
    ],
)
def test_what_every_schema_serves(name, served_by, tmp_path):
    bare = tmp_path / "bare.yaml"
    bare.write_text("schema_version: 1\nbackend: {name: bare}")
    assert f"PrivateUse1 PrivateUse1 {served_by}" in explained(name, bare)
