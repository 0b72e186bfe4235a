import os
import subprocess
import sys

import pytest
import yaml
from backendgen._cache import cached

STUBS = """\
backend: XLA
cpp_namespace: torch_xla
full_codegen: [abs]
supported:
  - add.Tensor
  - add_.Tensor
  - __lshift__.Scalar
  - linear
  - empty_strided
  - expand
  - no_such_operator
autograd: [native_layer_norm]
symint: [expand]
"""
# In the syntax of Ascend's fork of gen_backend_stubs.
FORKED = r"""
backend: Acme
tocpu: [angle, abs_]
unsupported: [lgamma]
supported:
  - abs
  - func: clone
    op_api: True
  - func: add.Tensor
    device_check: NoCheck
  - func: sin(Tensor self) -> Tensor
  - overwrite_
custom:
  - func: format_of(Tensor self) -> int
  - func: twirl(Tensor self, int[2] turns=[1, 2], str how="it's \\ {}") -> Tensor
    variants: function, method
  - func: twirl.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  - func: overwrite_(Tensor(a!) self, Tensor src) -> Tensor(a!)
  - func: sin(Tensor self, float period) -> Tensor
    variants: method
  - func: blank(int[] size, *, ScalarType? dtype=None, Device? device=None) -> Tensor
    dispatch:
      CompositeExplicitAutograd: blank
  - func: blank.names(int[] size, Dimname[]? names) -> Tensor
  - func: "broken(Tensor self\n  injected: {expr: self}"
  - func: no_signature
custom_autograd:
  - func: mix(Tensor a, Tensor? b) -> (Tensor, Tensor)
quant: [abs]
"""


def test_init_gives_a_project_that_passes_its_own_tests(work):
    assert work.run("init", "acme").status == 0
    assert work.run("check", "acme.yaml", "-o", "acme").status == 0
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    tests = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest"],
        cwd="acme",
        env=environment,
        capture_output=True,
        text=True,
    )
    assert tests.returncode == 0, tests.stdout


def test_the_generated_tests_catch_a_wrong_kernel(work):
    work.generate(
        "ops:\n  sin: {expr: np.cos(self)}\n  cos: {expr: np.cos(self)}\n  relu: {expr: +self}\n"
    )
    arguments = [sys.executable, "-m", "pytest", "-q", "tests/test_kernels.py"]
    tests = subprocess.run(arguments, cwd="out", capture_output=True, text=True)
    for name in ("sin", "relu"):
        assert (
            f"FAILED tests/test_kernels.py::test_kernel_agrees_with_the_cpu[aten::{name}]"
            in tests.stdout
        )
    assert "2 failed, 2 passed" in tests.stdout


def test_init_keeps_what_is_there(work):
    work.write("acme.yaml", "mine")
    assert "already exists" in work.run("init", "acme").err
    work.write("zenith/README.md", "mine")
    assert "did not write this file" in work.run("init", "zenith").err
    assert "torch.sum already exists" in work.run("init", "sum").err
    assert work.snapshot(".") == {"acme.yaml": b"mine", "zenith/README.md": b"mine"}


@pytest.mark.parametrize("arguments", [("generate", "acme.yaml"), ("templates", "diff"), ("x",)])
def test_wrong_usage(work, arguments):
    assert work.run(*arguments).status == 2


def test_the_generator_does_not_import_torch(work):
    work.schema("extends: numpy\n")
    script = "import sys; sys.modules['torch._C'] = None; from backendgen._cli import main; main()"
    cold = os.environ | {"BACKENDGEN_CACHE": str(work.write("not a folder", ""))}
    subprocess.run([sys.executable, "-c", script, "check", "acme.yaml"], env=cold, check=True)


def test_the_generator_uses_the_chosen_cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("BACKENDGEN_CACHE", str(tmp_path))
    assert cached("answer", [], lambda: 42) == 42
    assert [path.read_text() for path in tmp_path.glob("answer-*")] == ["42"]


def test_import_gives_a_schema_that_generates(work):
    work.write("xla.yaml", STUBS)
    report = work.run("import", "xla.yaml", "-o", "acme.yaml", "--name", "acme").out
    assert "4 entries for 5 overloads" in report
    for reason, item in (
        ("switch off its gradient", "linear"),
        ("served by the bridge", "empty_strided"),
        ("makes with no kernel", "expand"),
        ("has no such operator", "no_such_operator"),
        ("'derivatives'", "the gradient of native_layer_norm"),
        ("plain integers", "the key symint"),
    ):
        assert f"{reason}:\n  {item}\n" in report
    work.generate()
    stubs = work.load("kernels/aten.py")
    assert len(work.rows()) == 4
    for row in work.rows().values():
        assert callable(stubs[row["kernel"].removeprefix("user_aten.")])


def test_import_carries_over_the_forms_of_a_fork(work):
    work.write("forked.yaml", FORKED)
    report = work.run("import", "forked.yaml").out
    assert "5 entries for 5 overloads, and 7 custom operators" in report
    for reason, item in (
        ("served by the bridge", "clone"),
        (
            "a generator of C++",
            "the option dispatch\n  the option op_api\n  the option device_check",
        ),
        ("a form in another list", "abs_ under tocpu"),
        ("would shadow torch.Tensor.sin", "the method of sin"),
        ("a type that kernels cannot take", "blank.names, left as a comment"),
        ("needs a signature", "no_signature"),
        ("it has none until you write 'derivatives'", "the gradient of mix"),
        ("no quantized tensors", "the key quant"),
    ):
        assert f"{reason}:\n  {item}\n" in report
    assert "overwrite_" not in report
    entries = yaml.safe_load(work.read("acme.yaml"))["ops"]
    assert (entries["angle"], entries["lgamma"]) == ({"fallback": "allow"}, {"fallback": "error"})
    assert entries["twirl"] == {
        "signature": r"""(Tensor self, int[2] turns=[1, 2], str how="it's \\ {}") -> Tensor""",
        "kernel": "custom.twirl",
        "method": True,
    }
    assert "  # blank.names: {signature: " in work.read("acme.yaml")
    work.generate()
    custom = ["blank", "format_of", "mix", "overwrite_", "sin", "twirl", "twirl.out"]
    assert work.rows().keys() == {
        *(f"aten::{name}" for name in ("abs", "add.Tensor", "angle", "lgamma", "sin")),
        *(f"acme::{name}" for name in custom),
    }
    assert work.read("out/torch_acme/kernels/custom.py").count("\ndef ") == len(custom)


@pytest.mark.parametrize(
    ("name", "warning"),
    [
        ("npu", "Ascend's backend"),
        ("mlu", "Cambricon's backend"),
        ("geometric", "a well-known library's"),
        ("disk", "transformers and accelerate"),
        ("my_xpu", "contains 'xpu'"),
    ],
)
def test_a_name_that_others_use_gives_a_warning(work, name, warning):
    work.write("xla.yaml", STUBS)
    for command in (("import", "xla.yaml", "--name", name), ("check", f"{name}.yaml")):
        result = work.run(*command)
        assert (result.status, result.err.count(warning)) == (0, 1)


def test_init_and_generate_warn_of_such_a_name(work):
    assert "Ascend's backend" in work.run("init", "npu").err
    assert "Ascend's backend" in work.run("generate", "npu.yaml", "-o", "npu").err
    assert work.generate("").err == ""


def test_init_warns_of_a_package_that_is_installed(work, monkeypatch):
    monkeypatch.syspath_prepend(work.write("site/torch_zenith.py", "").parent)
    assert "torch_zenith is installed already" in work.run("init", "zenith").err


def test_import_renames_a_backend_that_pytorch_has(work):
    work.write("xla.yaml", STUBS)
    assert "using my_xla" in work.run("import", "xla.yaml").out
    assert work.run("check", "my_xla.yaml").status == 0
    assert "already exists" in work.run("import", "xla.yaml").err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("- a\n", "in.yaml:1:1: not an input of gen_backend_stubs"),
        ("backend: A\nsuported: [abs]\n", "Did you mean 'supported'?"),
        ("backend: A\nsupported: [{abs: 1}]\n", "in.yaml:2:13: expected text"),
        ("backend: A\ncustom:\n  - func: [a]\n", "in.yaml:3:11: expected text"),
    ],
)
def test_import_refuses_other_files(work, content, message):
    work.write("in.yaml", content)
    result = work.run("import", "in.yaml")
    assert (result.status, os.listdir()) == (1, ["in.yaml"])
    assert message in result.err
