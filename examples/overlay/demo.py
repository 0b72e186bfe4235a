"""Show the trace that the overlay adds."""

import logging

import torch
import torch_acme  # noqa: F401

logging.basicConfig(format="%(message)s")
logging.getLogger("torch_acme.trace").setLevel(logging.DEBUG)

x = torch.ones(2, 2).to("acme")
print(torch.ops.acme.scaled_tanh(x @ x + x, 2.0).cpu())
