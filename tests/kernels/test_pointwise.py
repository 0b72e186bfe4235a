"""Edge values and sizes that PyTorch's operator database does not sample."""

import contextlib
from math import inf, nan

import pytest
import torch
import torch.nn.functional as F
from parity import assert_both_refuse, assert_matches_cpu, changed_since_2_13, on_device

aten = torch.ops.aten
EDGES = torch.tensor([0.0, -0.0, 1, -1, 0.5, -0.5, 2.5, -3, 1e-6, 20.5, -100, 1e4, inf, -inf, nan])

UNARY = """
    abs acos acosh angle asin asinh atan atanh ceil cos cosh digamma elu erf erfc exp exp2 expm1
    floor frac hardshrink hardsigmoid hardswish hardtanh i0 isnan isneginf isposinf leaky_relu
    lgamma log log10 log1p log2 log_sigmoid logical_not logit mish nan_to_num neg reciprocal relu
    round rsqrt sgn sigmoid sign signbit silu sin sinc sinh softplus special_entr
    special_i0e special_i1 special_log_ndtr special_ndtri special_spherical_bessel_j0 sqrt tan
    tanh trunc
"""
BINARY = """
    add atan2 copysign div eq floor_divide fmod ge heaviside hypot logaddexp logaddexp2
    logical_xor lt mul ne nextafter pow remainder rsub special_xlog1py sub xlogy
"""


def pairs(values):
    return torch.cartesian_prod(values, values).T.contiguous().unbind()


def assert_same_zeros(actual, expected):
    zero = expected == 0
    assert torch.equal(actual[zero].signbit(), expected[zero].signbit())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("name", UNARY.split())
def test_unary_edge_values(name, dtype, request):
    if name == "angle":
        request.applymarker(changed_since_2_13(torch.tensor(-0.0).angle(), "gives pi for -0.0"))
    assert_same_zeros(*assert_matches_cpu(getattr(aten, name), EDGES.to(dtype)))


@pytest.mark.parametrize("name", BINARY.split())
def test_binary_edge_values(name):
    assert_same_zeros(*assert_matches_cpu(getattr(aten, name), *pairs(EDGES)))


@pytest.mark.parametrize("name", ["maximum", "minimum", "fmax", "fmin", "clamp_min", "clamp_max"])
def test_extremes_treat_nan_as_the_cpu_does(name):
    assert_matches_cpu(getattr(torch, name), *pairs(EDGES))


def test_softshrink_edge_values():
    # The sign of its zeros depends on whether the CPU's loop is vectorised.
    assert_matches_cpu(F.softshrink, EDGES)


@pytest.mark.parametrize("bounds", [(nan, 1), (0, nan), (2, 1), (None, -1), (-inf, inf)])
def test_clamp_to_odd_bounds(bounds):
    assert_matches_cpu(torch.clamp, EDGES, *bounds)


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 0.5, -0.5, -1, -2, 2.5, inf])
def test_power_by_a_scalar(exponent):
    assert_matches_cpu(torch.pow, EDGES, exponent)
    assert_matches_cpu(torch.Tensor.pow_, EDGES.clone(), exponent)


@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8, torch.int64])
@pytest.mark.parametrize(
    "name", ["add", "mul", "floor_divide", "fmod", "remainder", "pow", "gcd", "lcm", "__lshift__"]
)
def test_integers_wrap_and_round_as_on_the_cpu(name, dtype):
    values = torch.tensor([1, -1, 2, -2, 7, -7, 64, 100, torch.iinfo(dtype).max]).to(dtype)
    assert_matches_cpu(getattr(aten, name), *pairs(values))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int32, torch.int64])
@pytest.mark.parametrize("number", [257, 2**63, 2**64 - 1])
@pytest.mark.parametrize("function", [torch.eq, torch.lt, torch.isin, lambda x, n: torch.pow(n, x)])
def test_a_number_beyond_the_dtype_wraps(function, number, dtype):
    assert_matches_cpu(function, torch.tensor([0, 1, 3, 100], dtype=dtype), number)


def test_a_number_that_is_looked_up_wraps():
    assert_matches_cpu(torch.isin, 257, torch.tensor([1, 3], dtype=torch.uint8))


def test_truncating_division_is_exact_beyond_float64():
    values = torch.tensor([2**62 + 1, -(2**62) - 1, 3, -3])
    assert_matches_cpu(torch.div, *pairs(values), rounding_mode="trunc")


@pytest.mark.parametrize("function", [torch.floor_divide, torch.fmod, torch.remainder])
def test_integer_division_by_zero_raises(function):
    assert_both_refuse("ZeroDivisionError", function, torch.tensor([1, 2]), torch.tensor([1, 0]))


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int8])
def test_alpha_takes_the_dtype_of_the_result(dtype):
    assert_matches_cpu(torch.add, *pairs(torch.tensor([0, 1, 100]).to(dtype)), alpha=-3)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", ["eq", "le", "gt", "fmod", "remainder", "hardshrink"])
def test_a_scalar_is_rounded_to_the_half_type_where_that_shows(name, dtype):
    assert_matches_cpu(getattr(torch, name), torch.tensor([0.1, 0.3, -17], dtype=dtype), 0.1)


@pytest.mark.parametrize("function", [torch.pow, torch.remainder])
def test_a_scalar_on_the_left_is_rounded_too(function):
    assert_matches_cpu(function, 2.3, torch.tensor([0.1, 30], dtype=torch.bfloat16))


@pytest.mark.parametrize(
    ("dtype", "value"),
    [(torch.float16, -1e9), (torch.int8, 128), (torch.int64, nan), (torch.float32, 1j)],
)
def test_a_value_that_does_not_fit_is_refused(dtype, value):
    x = torch.zeros(2, dtype=dtype)
    assert_both_refuse("without overflow", torch.Tensor.fill_, x, value)
    assert_both_refuse("without overflow", torch.masked_fill, x, x == 0, value)


@pytest.mark.parametrize("function", [torch.clamp_max, torch.pow, lambda x, n: F.hardtanh(x, 0, n)])
def test_a_number_beyond_float16_is_refused_although_kernels_work_in_float32(function):
    assert_both_refuse("without overflow", function, torch.ones(2, dtype=torch.float16), 1e6)


def cpu_takes_a_wide_bound():
    with contextlib.suppress(RuntimeError):
        torch.zeros(1, dtype=torch.int8).clamp_max(1000)
        return True
    return False


@changed_since_2_13(cpu_takes_a_wide_bound(), "ignores a bound that no value can pass")
def test_an_integer_bound_that_does_not_fit_is_refused():
    assert_both_refuse("without overflow", torch.clamp_max, torch.zeros(2, dtype=torch.int8), 1000)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.complex64])
def test_nan_to_num_uses_the_limits_of_the_dtype(dtype):
    assert_matches_cpu(torch.nan_to_num, EDGES.to(dtype))


def test_complex_keeps_its_parts_apart():
    assert_matches_cpu(lambda *parts: torch.view_as_real(torch.complex(*parts)), *pairs(EDGES))


def test_relu_stops_a_gradient_that_is_not_finite():
    assert_matches_cpu(aten.threshold_backward, *pairs(EDGES), 0)


def test_float32_gelu_and_erf_are_accurate_to_float32():
    x = torch.cat([torch.linspace(-12, 12, 100_001), torch.logspace(-30, 18, 200)])
    ones = torch.ones_like(x)
    for function, args, atol in [
        (torch.erf, [x], 0),
        (F.gelu, [x], 5e-7),
        (aten.gelu_backward, [ones, x], 2e-7),
    ]:
        exact = function(*(arg.double() for arg in args))
        torch.testing.assert_close(on_device(function, *args).double(), exact, rtol=4e-7, atol=atol)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: x.add_(y, alpha=0.5),
        lambda x, y: x.T.addcmul_(x.T, y[:, None], value=2),
        lambda x, y: x[:, ::2].addcdiv_(y[::2], y[1::2].exp()),
        lambda x, y: x.lerp_(y, 0.75),
        lambda x, y: F.silu(x[1:, 1:], inplace=True),
        lambda x, y: aten.gelu_backward(y, x, approximate="tanh"),
    ],
)
def test_large_strided_and_broadcast_operands_are_processed_whole(function):
    torch.manual_seed(0)
    assert_matches_cpu(lambda x, y: (function(x, y), x), torch.randn(301, 500), torch.randn(500))


@pytest.mark.parametrize("kind", "tuvw")
def test_chebyshev_polynomials_of_a_huge_degree_take_no_time(kind):
    x = torch.tensor([[-1], [0.3], [1], [2], [nan]], dtype=torch.float64)
    degrees = torch.tensor([-1, 0, 1, 2.9, 9, 10**8 + 1], dtype=torch.float64)
    assert_matches_cpu(getattr(torch.special, f"chebyshev_polynomial_{kind}"), x, degrees)


def test_glu_has_forward_derivatives():
    torch.manual_seed(0)
    x, dx, grad, dgrad = torch.randn(3, 4), torch.randn(3, 4), torch.randn(3, 2), torch.randn(3, 2)
    assert_matches_cpu(aten.glu_jvp, F.glu(x), x, dx, 1)
    assert_matches_cpu(aten.glu_backward_jvp, aten.glu_backward(grad, x, 1), grad, x, dgrad, dx, 1)


def test_assert_async():
    assert on_device(torch._assert_async, torch.tensor([2])) is None
    assert_both_refuse("got zero", torch._assert_async, torch.tensor(0))
    assert_both_refuse("ambiguous", torch._assert_async, torch.ones(2))
    assert_both_refuse("my words", torch._assert_async, torch.tensor(0), "my words")


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32])
def test_negating_a_column_in_place(dtype):
    x = torch.arange(12, dtype=dtype, device="npy").view(3, 4)
    x[:, 0].neg_()
    assert x[:, 0].tolist() == [0, -4, -8]
