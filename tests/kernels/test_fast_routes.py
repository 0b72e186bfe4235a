"""The NumPy kernels' fast paths, which regroup short runs of memory or work on bits."""

import pytest
import torch
from parity import assert_matches_cpu, on_device, temporaries
from torch.testing import assert_close

aten = torch.ops.aten
INF, NAN = float("inf"), float("nan")
EDGES = torch.tensor([0.0, -0.0, 1, -1, 0.5, -2.5, 1e-40, 3e38, -3e38, INF, -INF, NAN])


def assert_same_bits(actual, expected):
    assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
    assert (actual.signbit() == expected.signbit())[~expected.isnan()].all()


def around_each_float16():
    """The finite values, the points half way between them, and the float32 next to those."""
    exact = torch.arange(0x7C00, dtype=torch.int16).view(torch.float16).float()
    middle = (exact + torch.cat([exact[1:], torch.tensor([65536.0])])) / 2
    x = torch.cat([exact, middle, middle.nextafter(exact), middle.nextafter(middle * 2)])
    return torch.cat([x, -x])


@pytest.mark.parametrize("others", [EDGES[:0], EDGES], ids=["in range", "beyond"])
def test_float16_is_rounded_to_the_nearest_even(others):
    x = torch.cat([around_each_float16(), others])
    rounded = on_device(lambda x: x[:, None].prod(1, dtype=torch.float16), x)
    assert_same_bits(rounded, x.half())


@pytest.mark.parametrize("alpha", [0.5, 1 + 2**-11, 1 + 2**-11 + 2**-23, 0.3, 2**-12, 3])
def test_a_float16_sum_is_rounded_to_the_nearest_even(alpha):
    terms = torch.arange(-(2**15), 2**15).short().view(torch.float16).view(-1, 256)
    table = torch.full((3 * len(terms), 256), -0.0, dtype=torch.float16)
    for rows in (terms[terms.isfinite().all(1)], terms):
        index = torch.arange(len(rows))
        sums = on_device(torch.index_add, table, 0, index, rows, alpha=alpha)
        assert_same_bits(sums[: len(rows)], (rows.float() * alpha).half())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("count", [3, 64, 65, 300, 900])
@pytest.mark.parametrize("reduce", ["sum", "amax", "mean"])
def test_few_and_many_rows_of_a_half_tensor(reduce, count, dtype):
    x, source = (torch.randint(-9, 10, (rows, 400)).to(dtype) for rows in (400, count))
    for rows in (torch.randperm(900)[:count] % 400, torch.randperm(400)[:count]):
        index = rows[:, None].expand(-1, 400)
        actual = on_device(
            lambda x, i, s: x.scatter_reduce(0, i[:, None].expand(-1, 400), s, reduce),
            x,
            rows,
            source,
        )
        assert_close(actual, x.float().scatter_reduce(0, index, source.float(), reduce).to(dtype))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.int64, torch.bool])
@pytest.mark.parametrize("length", [16, 17, 20, 65, 128, 511, 600, 2100])
def test_reductions_of_rows_of_any_length(length, dtype):
    x = (torch.randint(2, (300, length)) * 2 - 1 + (torch.rand(300, length) < 0.01) * 3).to(dtype)
    if dtype.is_floating_point:
        x[7, -1] = NAN
    for view in (lambda x: x, lambda x: x[:, 1:], lambda x: x.view(100, 3, -1).mT[::2]):
        assert_matches_cpu(
            lambda x, view=view: [f(view(x), 1) for f in (torch.amax, torch.prod, torch.all)], x
        )


@pytest.mark.parametrize(
    "function",
    [torch.prod, lambda x: x.sum(dtype=torch.float64), lambda x: x.mean(dtype=torch.float64)],
)
def test_a_mask_is_not_converted_whole(function):
    mask = torch.ones(1 << 23, dtype=torch.bool)
    assert temporaries(function, mask) < mask.nbytes
    assert_matches_cpu(function, mask)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.bfloat16, torch.complex128])
@pytest.mark.parametrize("dims", [[0], [1], [2], [0, 2]])
@pytest.mark.parametrize("last", [3, 16])
def test_flips(last, dims, dtype):
    assert_matches_cpu(torch.flip, torch.randint(200, (4, 5, last)).to(dtype), dims)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float64, torch.complex128, torch.bool])
@pytest.mark.parametrize("diagonal", [-(2**62), -1, 0, 2, 2**62])
@pytest.mark.parametrize("columns", [1, 5, 40])
def test_triangles_clear_what_is_not_finite(columns, diagonal, dtype):
    x = EDGES[torch.randint(len(EDGES), (2, 7, columns))].to(dtype)
    assert_matches_cpu(lambda x: (x.tril(diagonal), x.mT.triu(diagonal)), x)


@pytest.mark.parametrize("exponent", [4, 5, -3, -4.0, 1e30, INF])
def test_whole_powers_of_negative_numbers(exponent):
    actual, expected = assert_matches_cpu(torch.pow, EDGES, exponent)
    assert (actual.signbit() == expected.signbit())[~expected.isnan()].all()


@pytest.mark.parametrize("scale", [1, 1e5, 1e9])
def test_floor_division_of_float32(scale):
    x, y = torch.randn(5000) * scale, torch.rand(5000) + 0.5
    for a, b in ((x, y), (x, -y), (x.round() * y, y), (x * 0, -y), (x * 1e-40, y * 1e30)):
        assert_same_bits(on_device(torch.floor_divide, a, b), a // b)


@pytest.mark.parametrize("eps", [None, 0, 0.3])
def test_the_gradient_of_logit_outside_its_domain(eps):
    # The CPU's scalar and vector loops disagree about -0.0 and NaN.
    x = EDGES[~EDGES.isnan()] + 0
    assert_matches_cpu(aten.logit_backward, torch.tensor([[2.0], [-1], [0], [INF]]), x, eps)


def test_trigamma_in_double_precision():
    x = torch.logspace(-5, 8, 500, dtype=torch.float64)
    # The CPU's trigamma has only nine digits.
    assert_close(on_device(torch.polygamma, 1, x), torch.special.zeta(2, x), rtol=1e-14, atol=0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("rows", [(), (2,)])
@pytest.mark.parametrize("right", [False, True])
def test_a_few_searches_do_not_widen_a_half_sequence(right, rows, dtype):
    sequence = torch.linspace(-3, 3, 1 << 18).to(dtype).repeat(*rows, 1)
    values = EDGES.to(dtype).repeat(*rows, 1)
    assert_matches_cpu(torch.searchsorted, sequence, values, right=right)
    assert temporaries(torch.searchsorted, sequence, values, right=right) < sequence.nbytes / 10


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_nextafter_between_edge_values(dtype):
    limits = torch.finfo(dtype)
    x = torch.cat([EDGES.to(dtype), torch.tensor([limits.max, -limits.tiny], dtype=dtype)])
    for start, toward in ((x[:, None], x), (x[2], x[3])):
        assert_same_bits(on_device(torch.nextafter, start, toward), start.nextafter(toward))
