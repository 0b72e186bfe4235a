"""A plain NumPy kernel that replaces a built-in one works with the keys that it inherits."""

import os
import subprocess
import sys

SCHEMA = """
schema_version: 1
backend: {name: acme}
extends: numpy
fallback: error
ops:
  isnan: {expr: "np.isnan(self, out=out)"}
  logical_not: {expr: "np.logical_not(self, out=out)"}
  logical_and: {expr: "np.logical_and(self, other, out=out)"}
  logical_or: {expr: "np.logical_or(self, other, out=out)"}
  logical_xor: {expr: "np.logical_xor(self, other, out=out)"}
  prod: {expr: np.prod(self)}
  trace: {expr: np.trace(self)}
  expm1: {expr: "np.exp(self, out=out) - 1"}
  frexp.Tensor: {expr: "np.frexp(self, out=out)"}
  nextafter: {expr: "np.nextafter(self, other)"}
  native_layer_norm:
    expr: >-
      ((input - input.mean()) / np.sqrt(input.var() + eps), input.mean(keepdims=True),
      1 / np.sqrt(input.var(keepdims=True) + eps))
"""

PROGRAM = """
import torch
import torch_acme

def agrees(function, x):
    torch.testing.assert_close(function(x.to("acme")).cpu(), function(x.clone()))

x = torch.tensor([0.0, 2.0, float("nan")])
agrees(torch.isnan, x)
agrees(torch.logical_not, x)
for name in ("logical_and", "logical_or", "logical_xor", "logical_and_"):
    agrees(lambda x: getattr(x, name)(x.flip(0)), x)

small = torch.tensor([[200, 3], [5, 100]], dtype=torch.uint8)
agrees(torch.prod, small)
agrees(torch.trace, small)
agrees(lambda x: x.prod(dtype=torch.int32), small.float())

for dtype in (torch.float32, torch.float16, torch.bfloat16):
    x = torch.linspace(-2, 2, 9, dtype=dtype)
    agrees(torch.expm1, x)
    agrees(torch.Tensor.expm1_, x)
    agrees(lambda x: x.frexp().mantissa, x)
    agrees(lambda x: x.nextafter(x + 1) > x, x)
    # In a half type, the sums of this row overflow or stall.
    row = torch.linspace(0, 64, 2048, dtype=dtype)
    agrees(lambda x: torch.nn.functional.layer_norm(x, x.shape)[::300], row)
"""


def test_plain_kernels_in_place_of_built_in_ones(tmp_path):
    (tmp_path / "acme.yaml").write_text(SCHEMA)
    generate = ["from backendgen._cli import main; main()", "generate", "acme.yaml", "-o", "acme"]
    subprocess.run([sys.executable, "-c", *generate], cwd=tmp_path, check=True)
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "acme")}
    subprocess.run([sys.executable, "-c", PROGRAM], env=environment, check=True)
