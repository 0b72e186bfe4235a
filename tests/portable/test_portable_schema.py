"""How `portable`, `launcher` and `language` combine with a user's schema."""

import pytest
from backendgen._cli.generate import generate
from backendgen._emit.project import render
from backendgen._errors import InputError
from backendgen._plan.backend import plan_backend

HEADER = "schema_version: 1\nbackend: {name: acme}\n"
DRIVER = "driver: {language: c, sources: [driver.c]}\n"
WHOLE = f"extends: [numpy, portable]\n{DRIVER}"


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(HEADER + text if name.endswith(".yaml") else text)
        return path

    return write


def ways_of(backend, name):
    return [type(way).__name__ for way in backend.served[f"aten::{name}"].ways]


def test_the_order_of_ways_and_what_an_override_replaces(write):
    overrides = """
ops:
  add.Tensor: {device_kernel: {function: acme_add, dtypes: [float32]}}
  silu: {expr: self / 2}
  rsub.Tensor: {expr: other - self}
  tanh: {formula: null}
  _softmax: {formula: null}
  sigmoid: {formula: null, decompose: true}
  mm: {dtypes: [float32]}
"""
    backend = plan_backend(write("acme.yaml", WHOLE + overrides))
    assert ways_of(backend, "add.Tensor") == ["DeviceKernel", "Formula", "NumpyKernel", "Cpu"]
    assert ways_of(backend, "bmm") == ["Launcher", "NumpyKernel", "Cpu"]
    for name in ("silu", "tanh", "_softmax"):
        assert ways_of(backend, name) == ["NumpyKernel", "Cpu"]
    assert ways_of(backend, "rsub.Tensor")[0] == "NumpyKernel"
    assert ways_of(backend, "sigmoid")[:2] == ["Decomposition", "NumpyKernel"]
    assert backend.served["aten::mm"].ways[0].dtypes == ("float32",)


def test_the_order_of_the_built_in_sets_does_not_matter(write):
    usual = plan_backend(write("a.yaml", WHOLE))
    swapped = plan_backend(write("b.yaml", f"extends: [portable, numpy]\n{DRIVER}"))
    assert {name: ways_of(usual, name[6:]) for name in usual.served} == {
        name: ways_of(swapped, name[6:]) for name in swapped.served
    }


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ("extends: portable\n", "'portable' needs the driver's language"),
        (DRIVER.replace("c,", "opnecl,"), r"(?s)acme.yaml:3:20: unknown language.*mean 'opencl'"),
        (DRIVER + "ops: {tanh: {launcher: mine.tanh}}", r"acme.yaml:4:24: no file kernels/mine.py"),
        (WHOLE + "ops: {tanh: {decompose: true}}", "never used"),
    ],
)
def test_a_mistake_names_its_place(write, schema, message):
    with pytest.raises(InputError, match=message):
        render(plan_backend(write("acme.yaml", schema)))


def test_a_kernels_wrong_declaration_names_its_line(write):
    write(
        "overlay/new/kernels/mine.c.jinja",
        '{% from "kernels/_kernel.jinja" import kernel %}\n'
        '{% call kernel("fill(float* out)") %}{% endcall %}\n',
    )
    with pytest.raises(InputError, match=r"mine.c.jinja:2:1: .*'float\* out' is no parameter"):
        render(plan_backend(write("acme.yaml", DRIVER + "templates: overlay\n")))


KERNELS = """\
{% from "kernels/_kernel.jinja" import kernel %}
{% call kernel("broken(T* out)", T="float32") %}
  out[item] = undeclared_name;
{% endcall %}
{% call kernel("seven(T* out)", T="float32") %}
  out[item] = 7;
{% endcall %}
"""
LAUNCHERS = """\
from ...launching import Kernel

def broken(self, *, out):
    Kernel("mine.broken")(out.numel(), out)

def seven(self, *, out):
    return NotImplemented if self.dim() > 1 else Kernel("mine.seven")(out.numel(), out)
"""
PROGRAM = """\
import pytest, torch, torch_acme

x = torch.zeros(2).acme()
with pytest.raises(RuntimeError, match=r"(?s)_sources/mine.c.*> +\\d+ .*undeclared_name;.*error"):
    x.sin()
assert x.cos().tolist() == [7, 7]
assert torch.acme.device_kernel_counts() == {"aten::cos": 1}
# The launcher declines the matrix, and its kernel lacks float64.
assert x[None].cos().tolist() == [[1, 1]] and x.double().cos().tolist() == [1, 1]
assert torch.acme.staging_counts() == {"aten::cos": 2}
"""


def test_an_owners_launcher_runs_declines_and_shows_a_compilers_error(write, python, tmp_path):
    write("overlay/new/kernels/mine.c.jinja", KERNELS)
    write("kernels/mine.py", LAUNCHERS)
    ops = "ops: {sin: {launcher: mine.broken}, cos: {launcher: mine.seven}}"
    schema = write("acme.yaml", f"extends: numpy\n{DRIVER}templates: overlay\n{ops}")
    generate(schema, tmp_path / "acme")
    python(tmp_path / "acme", write("program.py", PROGRAM))
