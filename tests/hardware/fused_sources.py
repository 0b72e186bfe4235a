"""Check fused kernels of each kind on the backend `single`, and write them into a file."""

import pickle
import sys
from pathlib import Path

import torch
import torch.nn.functional as F
from torch_single._runtime.kernels import loading


def function(x, tokens, half):
    rows = F.layer_norm(F.embedding(tokens, x), x.shape[1:]).softmax(1)
    padded = F.pad(x.t() * (half * 2).sum(1), (1, 1))
    return rows, x.amax(0), padded, 7 // tokens, F.dropout(x, 0.5).ne(0).sum() > 10


inputs = torch.randn(5, 37), torch.tensor([4, 1, 1]), torch.arange(10.0).view(5, 2).half()
actual = torch.compile(function, dynamic=True)(*(each.to("single") for each in inputs))
torch.testing.assert_close(actual, function(*inputs), check_device=False)

header = loading.loader.sources.folder.joinpath("fused.h").read_text()
printed = [
    (name, program.source.partition(header)[2], declared.signature)
    for name, (declared, program) in loading.loader.fused.items()
]
Path(sys.argv[1]).write_bytes(pickle.dumps(printed))
