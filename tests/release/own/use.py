"""What the user does with the project. The arguments name the functions to run."""

import logging
import sys
from pathlib import Path

import torch
import torch.distributed as dist
import torch_acme

X = torch.tensor([1.0, 2.0, 3.0]).to("acme")


def kernels():
    assert torch_acme.ops.doubled(X).tolist() == [2, 4, 6]
    assert torch_acme.ops.affine(X[1:], 2.0, 0.5, [7, 100]).tolist() == [104.5, 106.5]
    assert torch.ops.acme.plus_first(X, [[X]]).tolist() == [2, 4, 6]
    assert (-X).tolist() == [-1, -2, -3]
    assert torch.acme.device_kernel_counts() == {"acme::affine": 1, "aten::neg": 1}


def checkpoint():
    saved = torch.load(Path(__file__).parents[1] / "checkpoint.pt")
    assert saved["weight"].device == X.device
    assert saved["weight"].tolist() == [[0, 1, 2], [3, 4, 5]]
    assert torch.acme.get_metadata(saved["weight"]) == {"tiling": "blocked", "bank": 3}
    torch.acme.set_rng_state(saved["state"])
    assert torch.rand(5, device="acme").tolist() == saved["drawn_next"].tolist()


def overlays():
    compiled = torch.compile(lambda x: (x * x + x).relu() - 1, backend="acme")
    assert compiled(X).tolist() == [1, 5, 11]

    dist.init_process_group(store=dist.HashStore(), rank=0, world_size=1)
    gathered = [torch.zeros_like(X)]
    dist.all_gather(gathered, X)
    assert gathered[0].tolist() == [1, 2, 3]
    dist.destroy_process_group()

    trace = logging.getLogger("torch_acme.trace")
    trace.addHandler(logging.StreamHandler(sys.stdout))
    trace.setLevel(logging.DEBUG)
    torch_acme.ops.doubled(X)


for name in sys.argv[1:]:
    globals()[name]()
