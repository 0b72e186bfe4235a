"""Run one call on the CPU and on the backend that BACKEND names, with nothing staged."""

import contextlib
import importlib
import os

import torch
from torch.utils._pytree import tree_map_only

DEVICE = os.environ["BACKEND"]
package = importlib.import_module(f"torch_{DEVICE}")
module = torch.get_device_module(DEVICE)


@contextlib.contextmanager
def nothing_staged():
    with module.staging("error"), module.fallback("error"):
        yield


def on_device(function, *args, **kwargs):
    """The results come back to the CPU. Make strided views inside `function`."""
    args, kwargs = tree_map_only(torch.Tensor, lambda t: t.to(DEVICE), (args, kwargs))
    with nothing_staged():
        result = function(*args, **kwargs)
        module.synchronize()
    return tree_map_only(torch.Tensor, torch.Tensor.cpu, result)


def assert_matches_cpu(function, *args, **kwargs):
    # The device goes first, since `function` may write to its arguments.
    actual = on_device(function, *args, **kwargs)
    expected = function(*args, **kwargs)
    torch.testing.assert_close(actual, expected, equal_nan=True)
    return actual, expected
