"""What counts as the same value, and as the same distribution."""

import math

import pytest
import torch
from backendgen._runtime.checking.comparison import Comparison
from backendgen._runtime.checking.freedoms import defining
from backendgen._runtime.ops.ways import Tolerance
from backendgen._tools.conform.worker.distribution import DRAWS, distribution_difference


def is_right(actual, cpu, precise=None, *, dtype=torch.float16, elementwise=False):
    actual, cpu = ({"result": torch.tensor(values, dtype=dtype)} for values in (actual, cpu))
    precise = {"result": torch.tensor(precise, dtype=torch.float64)} if precise else {}
    comparison = Comparison(lambda change: precise, [], dict, elementwise=elementwise)
    return comparison.fault(actual, [cpu], Tolerance()) is None


def fault_in(actual, function, *operands, operator="", elementwise=False, stated=Tolerance()):  # noqa: B008
    def named(results):
        results = results if isinstance(results, tuple) else [results]
        return {f"result {index}": result for index, result in enumerate(results)}

    comparison = Comparison(
        lambda change: named(function(*map(change, operands))),
        operands,
        lambda values: defining(operator, operands, {}, values),
        elementwise=elementwise,
    )
    return comparison.fault(named(actual), [named(function(*operands))], stated)


def product_term_by_term(a, b):
    total = torch.zeros(len(a), b.size(1))
    for column, row in zip(a.T, b, strict=True):
        total += column[:, None] * row
    return total


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("error", [1e-10, 1e-6, 1e-5, 1e-4, 3e-3, 1e-1, math.nan, math.inf])
def test_tolerance_is_that_of_assert_close(dtype, error):
    try:
        torch.testing.assert_close(*(torch.tensor([x], dtype=dtype) for x in (1 + error, 1)))
    except AssertionError:
        assert not is_right([1 + error], [1], dtype=dtype)
    else:
        assert is_right([1 + error], [1], dtype=dtype)


def test_the_finite_part_of_a_complex_infinity_may_round():
    cpu = [complex(-math.inf, 4.5)]
    assert is_right([complex(-math.inf, 4.5 + 1e-14)], cpu, dtype=torch.complex128)
    assert not is_right([complex(-math.inf, 4.501)], cpu, dtype=torch.complex128)


def test_integers_must_be_equal():
    assert not is_right([2**60 + 1], [2**60], [2**60 + 1], dtype=torch.int64)


def test_result_may_be_as_far_from_the_precise_one_as_the_cpus():
    assert not is_right([1.0], [1.01])
    assert is_right([1.0], [1.01], [1.0])
    assert is_right([0.995], [1.005], [1.0])
    assert not is_right([0.99], [1.005], [1.0])


def test_gross_error_of_the_cpu_excuses_nothing():
    assert not is_right([1.5], [2.0], [1.0])


def test_large_element_does_not_excuse_a_small_one_of_an_elementwise_operator():
    assert not is_right([1000, 1.5], [1004, 1], [1000, 1], elementwise=True)


def test_infinite_precise_value_excuses_nothing():
    assert not is_right([1.0], [math.inf], [math.inf])


def test_small_values_are_judged_by_their_own_size():
    assert not is_right([1e-7, 2e-7], [1e-7, 2.1e-7], dtype=torch.float32)
    assert not is_right([1 + 1e-8], [1], dtype=torch.float64)


@pytest.mark.parametrize("depth", [2, 16, 300, 2000])
@pytest.mark.parametrize("scale", [1e-6, 9, 1e4])
@pytest.mark.parametrize("make", [torch.randn, torch.rand, lambda *size: torch.full(size, 0.1)])
def test_product_may_be_summed_in_any_order_but_not_lose_a_term(depth, scale, make):
    torch.manual_seed(0)
    a, b = make(40, depth) * scale, make(depth, 40) * scale
    assert fault_in(product_term_by_term(a, b), torch.mm, a, b) is None
    assert fault_in(product_term_by_term(a.flip(1), b.flip(0)), torch.mm, a, b) is None
    assert fault_in(a[:, 1:] @ b[1:], torch.mm, a, b)
    assert fault_in(torch.zeros(40, 40), torch.mm, a, b)


def test_product_of_operands_cut_to_half_precision_is_wrong():
    torch.manual_seed(0)
    a, b = torch.randn(2, 64, 64)
    assert fault_in(a.half().float() @ b.half().float(), torch.mm, a, b)


@pytest.mark.parametrize(("function", "elementwise"), [(torch.exp, True), (torch.clone, False)])
def test_call_that_sums_nothing_gets_no_allowance_for_sums(function, elementwise):
    x = torch.linspace(5, 9, 1000)
    assert fault_in(function(x) * (1 + 5e-6), function, x, elementwise=elementwise)


def test_terms_of_an_elementwise_operator_may_cancel():
    torch.manual_seed(0)
    a, b, c = torch.randn(3, 100_000) * 100
    assert (
        fault_in(a + b * c * 0.3, lambda a, b, c: a + 0.3 * b * c, a, b, c, elementwise=True)
        is None
    )


def test_stated_accuracy_holds_for_large_and_small_values():
    x, stated = torch.tensor([1e-9, 1e-9, 1e9]), Tolerance(rtol=1e-2)
    assert fault_in(x * -1.009, torch.neg, x, elementwise=True, stated=stated) is None
    assert fault_in(x * -1.02, torch.neg, x, elementwise=True, stated=stated)


def test_factors_are_free_in_their_signs_but_not_in_their_lengths():
    torch.manual_seed(0)
    x = torch.randn(5, 5)
    u, s, vh = torch.linalg.svd(x)
    assert fault_in((-u, s, -vh), torch.linalg.svd, x, operator="linalg_svd") is None
    assert "Uh U" in fault_in((u * 2, s, vh / 2), torch.linalg.svd, x, operator="linalg_svd")


def channel_dropout():
    return torch.bernoulli(torch.full((8, 1), 0.5)).expand(8, 50)


@pytest.mark.parametrize(
    ("actual", "expected", "same"),
    [
        (lambda: torch.randn(400), lambda: torch.randn(400), True),
        (lambda: torch.randn(400) * 1.1, lambda: torch.randn(400), False),
        (lambda: (torch.rand(400) - 0.5) * 12**0.5, lambda: torch.randn(400), False),
        (lambda: torch.randint(9, (400,)), lambda: torch.randint(10, (400,)), False),
        (lambda: torch.tensor(0.5), lambda: torch.rand(()), False),
        (lambda: channel_dropout() * (1 + 1e-7), channel_dropout, True),
        (lambda: torch.bernoulli(torch.full((8, 50), 0.5)), channel_dropout, False),
    ],
)
def test_distributions(actual, expected, same):
    torch.manual_seed(0)
    ours, theirs = ([draw() for _ in range(DRAWS)] for draw in (actual, expected))
    assert (distribution_difference(ours, theirs, Tolerance()) is None) == same
