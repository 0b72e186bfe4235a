"""`init --language` gives a backend that works as it stands."""

import pytest
from backendgen._cli import app
from backendgen._installation import SCHEMAS
from typer.testing import CliRunner

TRAIN = """
import torch, torch_acme

torch.manual_seed(0)
model, x = torch.nn.Linear(4, 1).acme(), torch.randn(64, 4).acme()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(60):
    optimizer.zero_grad()
    loss = torch.nn.functional.mse_loss(torch.ops.acme.scaled_tanh(model(x), 2.0), x[:, :1].tanh())
    loss.backward()
    optimizer.step()
assert loss.item() < 0.02, loss

# The host cannot address the memory, so what NumPy computes is counted.
with torch.acme.staging("allow"):
    torch.fft.rfft(x)
assert list(torch.acme.staging_counts()) == ["aten::_fft_r2c"]
"""


@pytest.fixture
def start(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def start(*options):
        cli("init", "acme", *options)
        return tmp_path / "acme"

    return start


@pytest.mark.slow
@pytest.mark.parametrize("language", ["c", "opencl"])
def test_it_passes_its_tests_and_trains(language, request, start, run_checks, python):
    if language == "opencl":
        request.getfixturevalue("ocl_project")
    project = start("--language", language)
    output = run_checks(project, "acme", ["driver", "device", "schema_operators"], [])
    assert "warning:" not in output
    python(project, "-c", TRAIN, TORCH_ACME_STAGING="error", TORCH_ACME_FALLBACK="error")


@pytest.mark.slow
def test_the_generated_tests_catch_a_launch_that_drops_an_item(start, python):
    project = start("--language", "c")
    driver = project / "torch_acme" / "driver" / "driver.c"
    driver.write_text(driver.read_text().replace("0, request->items", "1, request->items"))
    output = python(project, "-m", "pytest", "-q", project / "tests" / "test_driver.py", status=1)
    assert "::test_a_kernel_runs_each_item" in output and "5 failed" in output


def test_the_opencl_driver_is_the_examples_and_then_the_users(start, cli):
    folder = start("--language", "opencl") / "torch_acme" / "driver"
    for path in [SCHEMAS / "ocl" / "driver.cpp", *SCHEMAS.glob("ocl/*.h")]:
        assert (folder / path.name).read_bytes() == path.read_bytes()
    (folder / "programs.h").write_text("// Mine.\n")
    assert "up to date" in cli("generate", "acme.yaml", "-o", "acme")


def test_an_unknown_language_is_refused_with_the_choices(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, ["init", "acme", "--language", "cuda"])
    assert result.exit_code == 2 and "'opencl'" in result.output
    assert not list(tmp_path.iterdir())


def test_a_driver_without_compile_and_launch_is_told_of_them(start, cli, python):
    project = start("--driver")
    schema = project.with_suffix(".yaml")
    schema.write_text(schema.read_text().replace("\ndriver:\n", "\ndriver:\n  language: c\n"))
    cli("generate", schema, "-o", project)
    output = python(project, "-c", "import torch_acme", status=1)
    assert "does not set `compile` and `launch`" in output


WITHOUT_FLOAT64 = """
import torch, torch_acme

x = torch.linspace(0, 1, 5000, device="acme").view(2, -1)
(x.cumsum(1).softmax(1) @ torch.randn(2500, 3, device="acme")).var().item()
assert torch.acme.staging_counts() == {}
third = torch.ones(2, dtype=torch.float64).acme() / 3
assert third.tolist() == [1 / 3] * 2 and third.sum().item() == 2 / 3
assert {"aten::div.Tensor", "aten::sum.dim_IntList"} <= set(torch.acme.staging_counts())
"""


@pytest.mark.slow
def test_a_device_without_float64_stages_that_alone(start, python):
    project = start("--language", "c")
    driver = project / "torch_acme" / "driver" / "driver.c"
    decline = "if (program->needs_float64) return BG_DECLINED;\n  void* library ="
    driver.write_text(driver.read_text().replace("void* library =", decline))
    python(project, "-c", WITHOUT_FLOAT64, TORCH_ACME_STAGING="allow")
