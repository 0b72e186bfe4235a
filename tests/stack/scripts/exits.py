"""End the interpreter while autograd's threads still hold the device's tensors."""

import sys

import torch
import torch_npy  # noqa: F401


def hook(gradient):
    if sys.argv[1] == "error":
        raise ValueError("error")
    print("gradient")


x = torch.ones(64, 64, device="npy", requires_grad=True)
x.register_hook(hook)
try:
    (x @ x).to("npy:1").tanh().sum().backward()
except ValueError as error:
    print(error)
