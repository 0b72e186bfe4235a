"""PyTorch's compile caches outlive a process, and must not outlive the schema."""

import pytest
from backendgen._cli.generate import generate

SCHEMA = """
schema_version: 1
backend: {name: acme}
extends: numpy
ops:
  cube:
    signature: (Tensor x) -> Tensor
    expr: x ** 3
    pointwise: true
    derivatives: {x: %s}
"""
PROGRAM = """
import torch, torch_acme
x = torch.tensor([2.0], device="acme", requires_grad=True)
torch.compile(lambda x: torch.ops.acme.cube(x).sum())(x).backward()
print(x.grad.item())
"""


@pytest.mark.slow
def test_a_corrected_formula_is_compiled_again(run_python, tmp_path):
    schema, project = tmp_path / "acme.yaml", tmp_path / "acme"
    cache = {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache")}
    gradients = []
    for formula in ("2 * grad * x", "3 * grad * x * x"):
        schema.write_text(SCHEMA % formula)
        generate(schema, project)
        gradients.append(float(run_python("-c", PROGRAM, path=project, **cache).stdout))
    assert gradients == [4, 12]


VIEW = """
schema_version: 1
backend: {name: acme}
extends: numpy
ops:
  part: {signature: (Tensor(a) x) -> Tensor(a), kernel: mine.part}
"""
USE_VIEW = """
import pathlib, sys, torch, torch_acme
for text in sys.argv[2:]:
    pathlib.Path(sys.argv[1]).write_text(text)
print(torch.compile(lambda x: torch.ops.acme.part(x) * 2)(torch.arange(3.0).acme()).item())
"""


@pytest.mark.slow
def test_a_kernel_of_the_user_s_counts_even_if_edited_while_a_program_runs(run_python, tmp_path):
    schema, project = tmp_path / "acme.yaml", tmp_path / "acme"
    schema.write_text(VIEW)
    generate(schema, project)
    kernel = project / "torch_acme" / "kernels" / "mine.py"
    source = "def part(x):\n    return x[%s]\n"

    def run(*edit):
        cache = {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache")}
        return float(run_python("-c", USE_VIEW, kernel, *edit, path=project, **cache).stdout)

    kernel.write_text(source % "1")
    assert [run(), run(source % "-1"), run()] == [2, 2, 4]
