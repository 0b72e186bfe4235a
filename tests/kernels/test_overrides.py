"""A built-in entry's other keys must serve the plain NumPy kernel that a user puts in its place."""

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
"""


def test_plain_kernels_in_place_of_built_in_ones(tmp_path):
    (tmp_path / "acme.yaml").write_text(SCHEMA)
    generate = ["from backendgen._cli import main; main()", "generate", "acme.yaml", "-o", "acme"]
    subprocess.run([sys.executable, "-c", *generate], cwd=tmp_path, check=True)
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "acme")}
    subprocess.run([sys.executable, "-c", PROGRAM], env=environment, check=True)
