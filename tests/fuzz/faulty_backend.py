"""The reference device with faults in common operators, so that a short run meets them all."""

import ctypes
import os
import threading
import warnings

import torch
import torch_npy  # noqa: F401

library = torch.library.Library("aten", "IMPL")


def plant(name):
    def register(kernel):
        with warnings.catch_warnings(action="ignore"):
            library.impl(name, kernel, "PrivateUse1", allow_override=True)

    return register


def on_host(function, *args, **kwargs):
    moved = (each.cpu() if isinstance(each, torch.Tensor) else each for each in args)
    return function(*moved, **kwargs).to("npy")


def does_not_promote(function):
    def kernel(x, y, **options):
        result = on_host(function, x, y, **options)
        return result.to(x.dtype) if isinstance(x, torch.Tensor) else result

    return kernel


for name in ("add", "sub", "mul", "div"):
    plant(f"{name}.Tensor")(does_not_promote(getattr(torch, name)))


@plant("index.Tensor")
def crashes_on_two_indices_and_wraps_one_in_place(x, indices):
    given = [(dim, index) for dim, index in enumerate(indices) if index is not None]
    if len(given) == 2:
        if "FAULTY_BACKEND_HANGS" in os.environ:
            threading.Event().wait()
        ctypes.string_at(0)
    result = on_host(torch.ops.aten.index, x, [i if i is None else i.cpu() for i in indices])
    dim, index = given[0]
    if index.dtype is torch.int64 and result.numel():
        index.copy_(index.cpu() % x.size(dim))
    return result


@plant("slice_backward")
def forgets_the_step(grad, sizes, dim, start, end, step):
    start = range(sizes[dim])[start:].start
    return on_host(
        torch.ops.aten.slice_backward, grad, sizes, dim, start, start + grad.size(dim), 1
    )
