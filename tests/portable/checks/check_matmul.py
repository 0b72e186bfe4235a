"""Matrix products past one tile, in every layout, and with long sums."""

import itertools

import pytest
import torch
from parity import assert_matches_cpu, on_device


def whole(*shape, dtype=torch.float32):
    """Small integers, whose sums are exact in any order."""
    return torch.randint(-3, 4, shape).to(dtype)


LAYOUTS = [
    lambda x: x,
    lambda x: x.mT.contiguous().mT,
    lambda x: x.new_empty(*x.shape, 2)[..., 1].copy_(x),
    lambda x: x[..., :1, :].expand(x.shape),
]
# Rows, columns and depth: on both sides of each kernel's block, and of the choice among kernels.
SHAPES = [(1, 1, 70), (1, 530, 263), (530, 3, 67), (7, 35, 131), (64, 10, 256), (199, 131, 70)]


@pytest.mark.parametrize(("rows", "columns", "depth"), SHAPES)
def test_every_layout(rows, columns, depth):
    for left, right, result in itertools.product(LAYOUTS, LAYOUTS, LAYOUTS[:3]):

        def product(bias, a, b, left=left, right=right, result=result):
            out = result(torch.empty_like(bias))
            return torch.baddbmm(left(bias), left(a), right(b), alpha=2, beta=-3, out=out)

        operands = whole(2, rows, columns), whole(2, rows, depth), whole(2, depth, columns)
        assert_matches_cpu(product, *operands)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64])
@pytest.mark.parametrize("shape", [(1, 1, 70_000), (2, 40, 700), (70, 67, 700)])
def test_other_floats_round_once(dtype, shape):
    rows, columns, depth = shape
    operands = whole(columns), whole(rows, depth).abs(), whole(depth, columns).abs()
    actual = on_device(torch.addmm, *(each.to(dtype) for each in operands))
    assert torch.equal(actual, torch.addmm(*operands).to(dtype))


@pytest.mark.parametrize("dtype", [torch.int8, torch.int64])
def test_integers_wrap(dtype):
    a, b = torch.randint(torch.iinfo(dtype).min, torch.iinfo(dtype).max, (2, 40, 40), dtype=dtype)
    assert_matches_cpu(lambda a, b: (a @ b, torch.addmm(a, a, b.t(), alpha=3, beta=-2)), a, b)


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (1, 9), (9, 9)])
def test_a_long_sum_stays_accurate(rows, columns):
    depth = 3_000_001
    a, b = torch.full((1, depth), 0.1), torch.ones(1, columns)
    actual = on_device(lambda a, b: a.expand(rows, -1) @ b.expand(depth, -1), a, b)
    torch.testing.assert_close(actual, torch.full_like(actual, 0.1 * depth), rtol=2e-5, atol=0)


def test_a_split_sum_is_scaled_and_biased_in_each_batch():
    operands = whole(5), whole(2, 9, 40_001), whole(2, 40_001, 5)
    assert_matches_cpu(torch.baddbmm, *operands, alpha=2, beta=3)


def test_a_term_that_counts_for_nothing_hides_its_nan():
    finite, nan = whole(20, 20), torch.full((20, 20), torch.nan)
    assert torch.equal(on_device(torch.addmm, nan, finite, finite, beta=0), finite @ finite)
    assert torch.equal(on_device(torch.addmm, finite, nan, nan, alpha=0), finite)


@pytest.mark.parametrize("factor", ["alpha", "beta"])
def test_a_factor_must_fit_the_dtype(factor):
    x = whole(2, 2, 2, dtype=torch.int8)
    for function, operands in [(torch.addmm, [x[0]] * 3), (torch.baddbmm, [x] * 3)]:
        with pytest.raises(RuntimeError, match="overflow"):
            on_device(function, *operands, **{factor: 300})


def test_infinity_stays_in_its_row_and_column():
    a, b = whole(13, 70).abs() + 1, whole(70, 35).abs() + 1
    a[-1, -1] = b[0, -1] = torch.inf
    assert_matches_cpu(torch.mm, a, b)


def test_quantized_products():
    a, b = torch.randint(-128, 128, (2, 32, 64), dtype=torch.int8)
    assert torch.equal(on_device(torch._int_mm, a, b.t()), a.int() @ b.t().int())
    x, weight, scales = whole(3, 4096), whole(130, 4096, dtype=torch.int8), whole(130)
    actual = on_device(torch._weight_int8pack_mm, x, weight, scales)
    assert torch.equal(actual, x @ weight.t().float() * scales)
