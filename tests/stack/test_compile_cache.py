"""PyTorch's compile caches outlive a process, and must not outlive the schema."""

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
GENERATE = "from backendgen._cli import main; main()"


def test_a_corrected_formula_is_compiled_again(python, tmp_path):
    schema, project = tmp_path / "acme.yaml", tmp_path / "acme"
    cache = {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache")}
    gradients = []
    for formula in ("2 * grad * x", "3 * grad * x * x"):
        schema.write_text(SCHEMA % formula)
        python("-c", GENERATE, "generate", schema, "-o", project)
        gradients.append(float(python("-c", PROGRAM, path=project, **cache).stdout))
    assert gradients == [4, 12]
