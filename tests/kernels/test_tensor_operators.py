"""Reductions, sorting, indexing and linear algebra, on what the operator database does not try."""

import pytest
import torch
import torch_npy  # noqa: F401
from parity import assert_matches_cpu
from torch import linalg, tensor
from torch.testing import assert_close

INF, NAN = float("inf"), float("nan")
AWKWARD = tensor([[2.0, NAN, 2.0, -INF, NAN, 0.0], [1.0, INF, 1.0, 3.0, INF, 3.0]])
GRID = torch.arange(12.0).view(3, 4)
REPEATS = tensor([2, 0, 2])


@pytest.fixture(autouse=True)
def without_fallback():
    with torch.npy.fallback("error"):
        yield


def on_device(function, *tensors):
    return function(*(x.to("npy") for x in tensors))


def agrees(function, *tensors):
    actual = on_device(function, *tensors)
    assert_close(actual, function(*tensors), check_device=False, equal_nan=True)


@pytest.mark.parametrize(
    ("shape", "view", "dim"),
    [
        ((1_000_003, 2), lambda x: x, 0),
        ((2, 1_000_003), lambda x: x.T, 0),
        ((500_001, 4), lambda x: x[:, :3], (0, 1)),
        ((100, 100, 100, 2), lambda x: x, (0, 1, 2)),
        ((250_001, 2, 2), lambda x: x, (0, 2)),
        ((2,), lambda x: x.expand(1_000_003, 2), 0),
        ((2, 1_000_003), lambda x: x, 1),
        ((1024, 1024, 2), lambda x: x, (0, 1)),
    ],
)
@pytest.mark.parametrize("reduce", [torch.sum, torch.mean, torch.nansum, linalg.vector_norm])
def test_long_float32_sums_stay_accurate_along_any_axis(reduce, shape, view, dim):
    x = torch.full(shape, 0.1)
    actual = on_device(lambda x: reduce(view(x), dim=dim), x)
    assert_close(actual.cpu(), reduce(view(x.double()), dim=dim).float(), rtol=2e-5, atol=0)


@pytest.mark.parametrize("shape", [(16, 24, 70), (8, 3, 4100), (5, 64, 16), (4096, 1, 3)])
def test_large_sums_add_each_element_once(shape):
    x = torch.randint(-9, 10, shape).float()
    for dim in (0, 1, 2, (0, 1), (0, 2), (2, 1), (0, 1, 2)):
        agrees(
            lambda x, dim=dim: (
                x.sum(dim),
                x.nansum(dim, keepdim=True),
                linalg.vector_norm(x, dim=dim),
            ),
            x,
        )


def test_statistics_and_scans_keep_double_precision():
    agrees(lambda x: x.var(0), 1e6 + torch.randn(1000, 2))
    agrees(torch.std, tensor([1e30, -1e30]))
    agrees(lambda x: x.cumsum(0), torch.full((100_000,), 0.1))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.max(1),
        lambda x: x.min(1),
        lambda x: x.cummax(1),
        lambda x: x.cummin(1),
        lambda x: x.sort(stable=True),
        lambda x: x.sort(stable=True, descending=True),
        lambda x: torch.cat([x, -x] * 10, 1).sort(stable=True),
        lambda x: torch.cat([x, -x] * 10, 1).T.sort(stable=True, dim=0, descending=True),
        lambda x: x.repeat(1, 20).topk(45).values,
        lambda x: x.repeat(1, 20).topk(45, largest=False).values,
        lambda x: x.median(1),
        lambda x: x.nanmedian(1),
        lambda x: x[1].mode(),
        lambda x: x.unique_consecutive(return_inverse=True, return_counts=True),
        lambda x: x.logcumsumexp(1),
        lambda x: x.histc(3, 0, 3),
        lambda x: torch.isin(x, x),
        lambda x: torch.searchsorted(x.sort().values, x),
        lambda x: torch.searchsorted(x.sort().values, x, right=True),
        lambda x: x.scatter_reduce(1, (x > 1).long(), x, "amax", include_self=False),
        lambda x: x.triu(2),
        lambda x: torch.addmm(x, x.new_ones(2, 1), x.new_ones(1, 6), beta=0),
    ],
)
def test_nan_infinity_and_ties(function):
    agrees(function, AWKWARD)


def test_integers_at_their_limits():
    limits = torch.iinfo(torch.int64)
    x = tensor([limits.min, limits.max, 0, limits.max - 1, limits.min])
    agrees(lambda x: x.sort(stable=True, descending=True), x)
    agrees(lambda x: (x[1:2].sum(), x.cumsum(0), x.median(), x @ x), x)
    agrees(lambda x: (x.sum(), x.prod(), x.sum(dtype=torch.uint8)), tensor([200, 100]).byte())


@pytest.mark.parametrize(
    "function",
    [
        lambda x, i: x.index_put((i,), x, accumulate=True),
        lambda x, i: x.index_put((-i, i), x[0, 1], accumulate=True),
        lambda x, i: x.index_add(0, i, x, alpha=2),
        lambda x, i: x.T.clone().index_add_(1, i, x.T),
        lambda x, i: x.index_reduce(0, i, x, "mean", include_self=False),
        lambda x, i: x.long().neg().scatter_reduce(0, i[:, None], x.long(), "mean"),
        lambda x, i: x.T.clone().put_(-i, x[:, 1], accumulate=True),
    ],
)
@pytest.mark.filterwarnings("ignore:index_reduce")
@pytest.mark.parametrize("copies", [1, 50])
def test_repeated_indices_accumulate(function, copies):
    agrees(function, GRID.repeat(1, copies), REPEATS)


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda x, i: x.index_select(0, -i), IndexError),
        (lambda x, i: x.gather(0, -i[None]), RuntimeError),
        (lambda x, i: x.scatter_(0, -i[None], 1.0), RuntimeError),
        (lambda x, i: x.scatter_add_(0, -i[None], x + 1), RuntimeError),
        (lambda x, i: x.index_add_(0, -i, x + 1), RuntimeError),
        (lambda x, i: x.index_copy_(0, -i, x + 1), IndexError),
        (lambda x, i: x.index_fill_(0, i + 1, 1.0), IndexError),
        (lambda x, i: x.index_put_((i + 1,), x + 1), IndexError),
        (lambda x, i: x.index_put_((i + 1,), x + 1, accumulate=True), IndexError),
        (lambda x, i: x.put_(i * 6, x[:, 0] + 1), IndexError),
        (lambda x, i: x[i - 4], IndexError),
    ],
)
def test_an_index_out_of_range_raises_and_writes_nothing(function, error):
    x = GRID.to("npy")
    with pytest.raises(error, match="out of"):
        function(x, REPEATS.to("npy"))
    assert_close(x.cpu(), GRID)


@pytest.mark.parametrize(
    "view",
    [lambda x: x.T, lambda x: x[::2, ::2], lambda x: x[:1].expand(4, 8), lambda x: x[1:, 2:]],
)
def test_products_of_strided_matrices(view):
    agrees(lambda a, b: (view(a) @ view(b).T, view(a).T @ view(b)), *torch.randn(2, 8, 8))


def test_a_product_refuses_mixed_dtypes():
    with pytest.raises(RuntimeError, match="dtype"):
        on_device(torch.mm, GRID, GRID.T.double())


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize("view", [lambda a: a, lambda a: a.mT, lambda a: a[:, 1:, 1:]])
@pytest.mark.parametrize(
    "function", [linalg.det, lambda a: linalg.slogdet(a)[1], lambda a: linalg.solve(a, a.mT + 1)]
)
def test_derivatives_that_reuse_the_lu_factors(function, view, dtype):
    def gradient(a):
        a = a.clone().requires_grad_()
        return torch.autograd.grad(function(view(a)).abs().sum(), a)

    agrees(gradient, torch.randn(2, 4, 4, dtype=dtype))


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64])
@pytest.mark.parametrize(
    "function",
    [
        lambda a: linalg.lu_factor(a).LU,
        lambda a: torch.geqrf(a)[0],
        linalg.eigvalsh,
    ],
)
def test_factorizations_are_rounded_once(function, dtype):
    a = torch.randn(16, 16, dtype=dtype)
    actual = on_device(function, a).cpu()
    exact = function(a.to(torch.promote_types(dtype, torch.float64)))
    assert_close(actual, exact.to(actual.dtype), rtol=torch.finfo(dtype).eps, atol=0)


def test_a_failed_factorization_names_the_matrix():
    batch = torch.stack([torch.eye(2), torch.ones(2, 2)])
    agrees(lambda a: (linalg.inv_ex(a).info, linalg.cholesky_ex(a).info, linalg.slogdet(a)), batch)
    for function in (linalg.inv, linalg.cholesky, lambda a: linalg.inv_ex(a, check_errors=True)):
        with pytest.raises(linalg.LinAlgError, match="Batch element 1"):
            on_device(function, batch)


@pytest.mark.parametrize("pivots", [[0, 1], [1, 3], [1, -1]])
@pytest.mark.parametrize(
    "function",
    [
        linalg.lu_solve,
        linalg.ldl_solve,
        lambda factors, pivots, _: torch.lu_unpack(factors, pivots),
    ],
)
def test_bad_pivots_do_not_reach_lapack(function, pivots):
    with pytest.raises(RuntimeError, match="Pivots"):
        on_device(function, torch.eye(2), tensor(pivots, dtype=torch.int32), torch.eye(2))


def test_lu_unpack_needs_one_pivot_for_each_diagonal_element():
    # PyTorch 2.13's CPU has no such check, and writes out of bounds. Later ones check it too.
    error = ValueError if torch.__version__ >= "2.14" else RuntimeError
    with pytest.raises(error, match="LU_pivots to have shape"):
        on_device(torch.lu_unpack, torch.eye(2), torch.ones(3, dtype=torch.int32))


def test_least_squares_gives_ranks_for_the_matrices_that_it_was_given():
    a, b = torch.eye(3, 2)[None], torch.arange(24.0).reshape(4, 3, 2)
    results = linalg.lstsq(a.npy(), b.npy(), driver="gelsd")
    assert_close([each.cpu() for each in results], list(linalg.lstsq(a, b, driver="gelsd")))


def test_non_finite_matrices_do_not_spoil_their_batch():
    batch = torch.stack([torch.eye(3), torch.full((3, 3), INF)])
    for function in (linalg.svdvals, linalg.matrix_exp):
        finite, other = on_device(function, batch).cpu()
        assert_close(finite, function(batch[0]))
        assert other.isnan().all()


@pytest.mark.parametrize("reduce", ["sum", "mean", "prod", "max", "min"])
def test_segments_may_be_empty_or_hold_zeros_and_ties(reduce):
    def reduced_and_gradient(data, lengths):
        data = data.clone().requires_grad_()
        result = torch.segment_reduce(data, reduce, lengths=lengths)
        return result, *torch.autograd.grad(result, data, torch.ones_like(result))

    agrees(reduced_and_gradient, tensor([0.0, 2, 2, 0, 0, 3, 4]), tensor([3, 0, 3, 1]))


def test_ties_in_a_segment_share_a_negative_gradient():
    data = tensor([2.0, 1.0, 2.0], device="npy", requires_grad=True)
    (-torch.segment_reduce(data, "max", lengths=tensor([3], device="npy"))).sum().backward()
    assert data.grad.tolist() == [-0.5, 0, -0.5]


@pytest.mark.parametrize("dtype", [torch.int8, torch.int32, torch.int64])
def test_histc_counts_integers_although_the_cpu_cannot(dtype):
    experts = tensor([0, 127, 3, 3, 126, -1], dtype=dtype)
    counts = on_device(lambda x: x.histc(128, 0, 127), experts)
    assert_close(counts.cpu(), experts[:-1].bincount().to(dtype))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("right", [False, True])
def test_a_number_is_rounded_before_it_is_sought_among_half_values(dtype, right):
    tenths = tensor([0.1, 0.2, 0.3], dtype=dtype)
    agrees(lambda x: torch.searchsorted(x, 0.1, right=right), tenths)
    agrees(lambda x: torch.bucketize(0.1, x, right=right), tenths)
    agrees(lambda x, value: torch.searchsorted(x, value, right=right), tenths, tensor(0.1))
    agrees(lambda x, value: torch.bucketize(value, x, right=right), tenths, tensor(0.1))
    agrees(lambda x: torch.isin(0.1, x, invert=right), tenths)


@pytest.mark.parametrize("accumulate", [True, False])
@pytest.mark.parametrize("values", [(2,), (2, 1), (1, 2), (1,), ()])
@pytest.mark.parametrize("count", [2, 50_000])
def test_index_put_broadcasts_its_values(accumulate, values, count):
    index = torch.arange(2 * count).reshape(count, 2)
    shape = (count, 1) if values == (2, 1) else values
    source = 1 + torch.arange(torch.Size(shape).numel(), dtype=torch.float32).reshape(shape)
    assert_matches_cpu(torch.index_put, torch.zeros(2 * count), (index,), source, accumulate)
