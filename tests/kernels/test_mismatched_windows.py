"""Operands of mismatched shapes, which the CPU reads without a check."""

import pytest
import torch
import torch_npy  # noqa: F401

aten = torch.ops.aten
POOL = ([1], [1], [0], False, True, None)


def ones(*shape):
    return torch.ones(shape, device="npy")


@pytest.mark.parametrize(
    ("message", "call"),
    [
        (
            # From 2.15, PyTorch's own check comes first.
            r"size\[0\] == 2" if torch.__version__ >= "2.15" else "batch",
            lambda: aten.avg_pool2d_backward(ones(1, 3, 4, 4), ones(2, 3, 4, 4), *POOL),
        ),
        (
            "batch",
            lambda: aten.avg_pool3d_backward(ones(1, 3, 4, 4, 4), ones(2, 3, 4, 4, 4), *POOL),
        ),
        ("batch", lambda: aten._adaptive_avg_pool2d_backward(ones(1, 3, 2, 2), ones(2, 3, 4, 4))),
        ("shape", lambda: aten.reflection_pad1d_backward(ones(1, 3, 6), ones(2, 3, 4), [1, 1])),
        ("weight", lambda: aten.slow_conv_transpose2d(ones(1, 3, 4, 4), ones(3, 3, 2, 2), [3, 3])),
        ("zero", lambda: aten.fractional_max_pool2d(ones(1, 4, 4), [0, 2], 2, ones(1, 1, 2))),
    ],
)
def test_they_are_refused(message, call):
    with pytest.raises(RuntimeError, match=message):
        call()
