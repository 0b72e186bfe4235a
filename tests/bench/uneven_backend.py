"""The reference device, with a few operators that each go wrong in a way of their own."""

import os
import signal
import warnings

import numpy as np
import torch
import torch_npy  # noqa: F401

library = torch.library.Library("aten", "IMPL")


def refuses(x):
    raise NotImplementedError("no erfinv [here]")


def crashes(x, divisor):
    os.kill(os.getpid(), signal.SIGKILL)


def hoards(x, dims, keepdim=False, dtype=None):
    """Its temporary grows with the square of the input, from 100 MB at the usual size."""
    np.ones(100_000_000 * (len(x) // 500_000) ** 2, np.uint8)
    return x[:, 0]


with warnings.catch_warnings(action="ignore"):
    kernels = {"erfinv": refuses, "remainder.Scalar": crashes, "sum.dim_IntList": hoards}
    for name, kernel in kernels.items():
        library.impl(name, kernel, "PrivateUse1", allow_override=True)
