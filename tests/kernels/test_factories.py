import pytest
import torch
from parity import assert_both_refuse, assert_matches_cpu, changed_since_2_13

ANCHOR = torch.zeros(1)


@pytest.mark.parametrize(
    ("function", "args", "dtype"),
    [
        (torch.arange, (2**62, 2**62 + 5, 2), torch.int64),
        pytest.param(
            torch.arange,
            (0.5, 4.5, 1.5),
            torch.int64,
            marks=changed_since_2_13(
                len(torch.arange(0.5, 4.5, 1.5, dtype=torch.int64)) == 3,
                "counts an int64 range before it truncates the step",
            ),
        ),
        (torch.arange, (0.5, 4.5, 1.5), torch.int32),
        (torch.arange, (1, -1, -0.3), torch.bfloat16),
        (torch.arange, (250, 260), torch.uint8),
        (torch.arange, (3, 3), torch.float64),
        (torch.linspace, (-2.5, 4.7, 7), torch.int32),
        (torch.linspace, (1j, 2, 5), torch.complex128),
        (torch.linspace, (0.1, 0.7, 1), torch.float64),
        (torch.logspace, (-0.5, 2.7, 7), torch.int32),
        (torch.eye, (2, 0), torch.bool),
        (torch.eye, (3,), torch.complex64),
        (torch.tril_indices, (3, 2**40, 1), torch.int64),
        (torch.triu_indices, (4, 3, -1), torch.int32),
    ],
)
def test_values(function, args, dtype):
    assert_matches_cpu(lambda x: function(*args, dtype=dtype, device=x.device), ANCHOR)


@pytest.mark.parametrize(
    ("function", "args", "message"),
    [
        (torch.arange, (0, 1, 0), "step must be nonzero"),
        (torch.arange, (0, 1, -1), "inconsistent with step sign"),
        (torch.arange, (0, float("inf")), "unsupported range"),
        (torch.arange, (0, 1e30, 1e-5), "overflow"),
        (torch.eye, (2, -1), "m must be greater or equal to 0"),
        (torch.tril_indices, (-1, 2), "row must be non-negative"),
    ],
)
def test_bad_arguments(function, args, message):
    assert_both_refuse(message, lambda x: function(*args, device=x.device), ANCHOR)


@pytest.mark.filterwarnings("ignore:torch.range is deprecated")
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.int64])
@pytest.mark.parametrize(
    ("function", "args"),
    [
        (torch.arange, (4,)),
        (torch.arange, (1, 9, 2)),
        (torch.range, (1, 4)),
        (torch.linspace, (0, 3, 4)),
        (torch.logspace, (0, 3, 4)),
    ],
)
def test_a_range_fills_an_out_of_its_count_in_that_shape(function, args, dtype):
    def fill(grid):
        return grid, function(*args, out=grid[:, :2])

    (grid, returned), _ = assert_matches_cpu(fill, torch.full((2, 3), -1, dtype=dtype))
    assert returned.shape == (2, 2)
    assert grid[:, 2].tolist() == [-1, -1]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.int64])
@pytest.mark.parametrize(("start", "end"), [(0, 10), (-7.3, 255), (0.1, 2.7)])
def test_linspace_rounds_as_the_cpu_does(start, end, dtype):
    for steps in (*range(2, 60), 100_001):
        actual = torch.linspace(start, end, steps, dtype=dtype, device="npy").cpu()
        assert torch.equal(actual.floor(), torch.linspace(start, end, steps, dtype=dtype).floor())


def test_the_indices_of_a_triangle_cost_nothing_for_empty_rows():
    assert torch.tril_indices(2**40, 0, device="npy").shape == (2, 0)
    assert torch.triu_indices(2**40, 2, device="npy").tolist() == [[0, 0, 1], [0, 1, 1]]


def test_a_step_that_is_zero_as_an_integer_is_a_value_error():
    with pytest.raises(ValueError, match="step must be nonzero"):
        torch.arange(0, 5, 0.5, dtype=torch.int64, device="npy")
