"""A plain override gives the CPU's result or an error, and never something else."""

import pytest
import torch
import torch_plain  # noqa: F401
from torch.utils._pytree import tree_map_only

INTS = torch.tensor([3, 1, 2], dtype=torch.int32)
GRID = torch.tensor([[4.0, 1.0, 2.0], [0.0, 8.0, 3.0]])
EDGES = torch.tensor([0.5, 2.5])


def on_device(function, *args, **kwargs):
    args, kwargs = tree_map_only(torch.Tensor, lambda t: t.to("plain"), (args, kwargs))
    fell_back = torch.plain.fallback_counts()
    result = function(*args, **kwargs)
    assert torch.plain.fallback_counts() == fell_back
    return tree_map_only(torch.Tensor, torch.Tensor.cpu, result)


def call(function, *args, **kwargs):
    return pytest.param(function, args, kwargs, id=function.__name__)


@pytest.mark.parametrize(
    ("function", "args", "kwargs"),
    [
        call(torch.dot, INTS, INTS),
        call(torch.trace, GRID.to(torch.uint8)),
        call(torch.prod, INTS.to(torch.uint8)),
        call(torch.prod, GRID + 1, dtype=torch.int32),
        call(torch.nansum, GRID, 1, True),
        call(torch.nansum, GRID, 0, dtype=torch.float64),
        call(torch.count_nonzero, GRID, (1,)),
        call(torch.logical_and, GRID, INTS),
        call(torch.abs, -INTS),
        call(torch.angle, -INTS),
        call(torch.searchsorted, EDGES, GRID, out_int32=True),
        call(torch.bucketize, GRID, EDGES, out_int32=True),
        call(torch.histc, GRID, 4),
        call(torch.median, INTS),
        call(torch.var, GRID, 1, keepdim=True),
        call(torch.max, GRID),
        call(torch.kthvalue, GRID, 2, 1, True),
        call(torch.index_select, GRID, 1, torch.tensor(2)),
        call(torch.isinf, 1 / GRID),
        call(torch.diag_embed, INTS),
        call(torch.roll, GRID, 1, 1),
    ],
)
def test_the_result_has_the_cpu_s_dtype_and_shape(function, args, kwargs):
    torch.testing.assert_close(on_device(function, *args, **kwargs), function(*args, **kwargs))


def test_a_factory_s_dtype_argument_counts():
    indices = torch.tril_indices(3, 3, dtype=torch.int32, device="plain").cpu()
    torch.testing.assert_close(indices, torch.tril_indices(3, 3, dtype=torch.int32))


@pytest.mark.parametrize(
    ("function", "args", "kwargs"),
    [
        call(torch.dot, GRID, GRID),
        call(torch.dot, INTS, INTS[:1]),
        call(torch.dot, INTS, GRID[0]),
        call(torch.trace, GRID[None]),
        call(torch.index_select, GRID, 0, torch.zeros(1, 1, dtype=torch.int64)),
        call(torch.index_select, GRID, 0, torch.tensor([True])),
        call(torch.kthvalue, GRID, 0),
        call(torch.flip, GRID, (0, 2)),
        call(torch.masked_fill, GRID, GRID, 1.0),
        call(torch.where, GRID, GRID, GRID),
        call(torch.searchsorted, GRID[0, 0], EDGES),
        call(torch.rot90, GRID, 1, (0, 0)),
    ],
)
def test_what_the_cpu_refuses_is_refused(function, args, kwargs):
    with pytest.raises((RuntimeError, IndexError)) as on_cpu:
        function(*args, **kwargs)
    with pytest.raises(on_cpu.type):
        on_device(function, *args, **kwargs)


def test_a_result_that_cannot_be_mended_is_an_error():
    with pytest.raises(RuntimeError, match=r"aten::rot90 returned shape \[6\].*\[3, 2\]"):
        on_device(torch.rot90, GRID)
    with pytest.raises(RuntimeError, match=r"aten::equal returned .* for a result of type bool"):
        on_device(torch.equal, GRID, GRID)
    with pytest.raises(RuntimeError, match=r"aten::max.dim returned None for result 1"):
        on_device(torch.max, GRID, 0)


def test_an_answer_is_remembered_only_for_the_same_arguments():
    for _ in range(2):
        for length in range(1, 600):
            assert on_device(torch.histc, GRID, length).shape == (length,)
    for default in (torch.float64, torch.float32):
        torch.set_default_dtype(default)
        assert on_device(torch.angle, INTS).dtype == default
