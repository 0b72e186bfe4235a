"""Factorizations, products and distances: large batches, NaN and infinity, and memory."""

import pytest
import torch
import torch.nn.functional as F
from parity import assert_matches_cpu, changed_since_2_13, on_device, temporaries
from torch import linalg
from torch.testing import assert_close

INF, NAN = float("inf"), float("nan")
DOUBLES = [torch.float64, torch.complex128]


def positive_definite(a):
    return a @ a.mH + torch.eye(a.size(-1), device=a.device)


def right_sides(a):
    return a[..., :2] + 1


OF_BATCHES = {
    "lu": linalg.lu,
    "lu_wide": lambda a: linalg.lu_factor(a[..., :2, :]),
    "lu_tall": lambda a: linalg.lu(a[..., :2]),
    "inv": linalg.inv,
    "det": linalg.det,
    "slogdet": linalg.slogdet,
    "solve": lambda a: linalg.solve(a, right_sides(a)),
    "solve_right": lambda a: linalg.solve(a, right_sides(a).mT, left=False),
    "solve_with_one_matrix": lambda a: linalg.solve(a[:1, :1], right_sides(a)),
    "solve_broadcast": lambda a: linalg.solve(a[:, :1], right_sides(a[:1])),
    "lu_solve_adjoint": lambda a: linalg.lu_solve(*linalg.lu_factor(a), a + 1, adjoint=True),
    "upper": lambda a: linalg.solve_triangular(a, right_sides(a), upper=True),
    "unit_right": lambda a: linalg.solve_triangular(
        a, a + 1, upper=False, left=False, unitriangular=True
    ),
    "with_one_triangle": lambda a: linalg.solve_triangular(a[0, 0], right_sides(a), upper=False),
    "cholesky": lambda a: linalg.cholesky(positive_definite(a)),
    "cholesky_upper": lambda a: linalg.cholesky(positive_definite(a), upper=True),
    "cholesky_info": lambda a: linalg.cholesky_ex(positive_definite(a) - 2).info,
    "cholesky_inverse": lambda a: torch.cholesky_inverse(linalg.cholesky(positive_definite(a))),
    "ldl": lambda a: linalg.ldl_solve(*linalg.ldl_factor(a + a.mT), right_sides(a)),
    "ldl_factor": lambda a: linalg.ldl_factor(a + a.mT),
    "ldl_factor_hermitian": lambda a: linalg.ldl_factor(a + a.mH, hermitian=True),
    "ldl_hermitian": lambda a: linalg.ldl_solve(
        *linalg.ldl_factor(a + a.mH, hermitian=True), right_sides(a), hermitian=True
    ),
    "ldl_info": lambda a: linalg.ldl_factor_ex(a * (kept := a[..., :1].abs() > 0.3) * kept.mT).info,
    "qr": linalg.qr,
    "qr_complete": lambda a: linalg.qr(a[..., :2], "complete"),
    "ormqr": lambda a: torch.ormqr(*torch.geqrf(a), right_sides(a), transpose=True),
    "ormqr_right": lambda a: torch.ormqr(*torch.geqrf(a), right_sides(a).mT, left=False),
    "lstsq": lambda a: linalg.lstsq(a[..., :2], a.flip(-2), driver="gelsd"),
    "matrix_exp": lambda a: linalg.matrix_exp(a * a[..., :1, :1].abs()),
}


@pytest.mark.parametrize("dtype", DOUBLES)
@pytest.mark.parametrize("name", OF_BATCHES)
def test_many_small_matrices(name, dtype):
    assert_matches_cpu(OF_BATCHES[name], torch.randn(7, 9, 4, 4, dtype=dtype))


@pytest.mark.parametrize("side", [3, 20])
def test_a_batch_larger_than_a_block(side):
    a = positive_definite(torch.randn(2, 150000 // side**2, side, side, dtype=torch.float64))
    assert_matches_cpu(linalg.inv, a)


@pytest.mark.parametrize("name", ["inv", "solve", "upper", "cholesky", "qr", "matrix_exp"])
def test_64_dimensions(name):
    assert_matches_cpu(OF_BATCHES[name], torch.randn(*[1] * 60, 2, 2, 3, 3, dtype=torch.float64))


@pytest.mark.parametrize("count", [2, 100])
def test_a_singular_matrix_spoils_only_itself(count):
    a = torch.randn(count, 3, 3, dtype=torch.float64)
    a[1, :, 1] = 0
    inverse, info = on_device(linalg.inv_ex, a)
    assert info.tolist() == [0, 2] + [0] * (count - 2)
    assert_close(inverse[info == 0], linalg.inv(a[info == 0]))


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize(("count", "side"), [(2, 2), (100, 3), (2, 40)])
@pytest.mark.parametrize(("row", "column", "value"), [(0, 0, NAN), (1, 0, NAN), (-1, 0, INF)])
def test_cholesky_fails_at_the_first_nan(row, column, value, count, side, upper):
    a = positive_definite(torch.randn(count, side, side, dtype=torch.float64))
    a[1, row, column] = a[1, column, row] = value
    factor, info = on_device(linalg.cholesky_ex, a, upper=upper)
    assert info.tolist() == [0, row % side + 1] + [0] * (count - 2)
    assert_close(factor[0], linalg.cholesky(a[0], upper=upper))
    with pytest.raises(linalg.LinAlgError, match="Batch element 1"):
        on_device(linalg.cholesky, a, upper=upper)


@pytest.mark.parametrize("count", [1, 100])
@pytest.mark.parametrize("name", ["inv", "solve", "upper"])
def test_dividing_by_a_complex_infinity_gives_nan(name, count):
    a = positive_definite(torch.randn(count, 1, 3, 3, dtype=torch.complex128))
    a[0, 0, 0, 0] = INF
    result = on_device(OF_BATCHES[name], a)
    assert result[0].isnan().any()
    assert result[1:].isfinite().all()


@pytest.mark.parametrize("driver", ["gels", "gelsy", "gelsd", "gelss"])
def test_least_squares_that_are_not_finite(driver):
    a, b = torch.randn(2, 2, 4, 3, dtype=torch.float64)
    b[1, 0, 0] = INF
    solution = on_device(linalg.lstsq, a, b, driver=driver).solution
    assert_close(solution[0], linalg.lstsq(a[0], b[0], driver=driver).solution)
    assert not solution[1, :, 0].isfinite().any()
    a[1, 0, 0] = NAN
    with pytest.raises(RuntimeError, match="should not contain NaNs"):
        on_device(linalg.lstsq, a, b, driver=driver)


@pytest.mark.parametrize("driver", ["gelsy", "gelss"])
def test_least_squares_of_an_infinite_matrix_are_nan(driver):
    a = torch.stack([torch.eye(3), torch.full((3, 3), INF)])
    finite, other = on_device(linalg.lstsq, a, torch.ones(2, 3, 1), driver=driver).solution
    assert (finite == 1).all()
    assert other.isnan().all()


NO_COLUMNS = pytest.param(
    torch.zeros(4, 0),
    marks=changed_since_2_13(
        linalg.lstsq(torch.zeros(4, 0), torch.ones(4, 1), driver="gels").residuals.any(),
        "has residuals for a matrix with no columns",
    ),
)


@pytest.mark.parametrize("a", [torch.zeros(4, 2), NO_COLUMNS, torch.eye(4, 2) * 1e-3])
def test_residuals_are_lapacks(a):
    assert_matches_cpu(linalg.lstsq, a, torch.randn(4, 2), driver="gels")


def test_eigenvalues_of_an_infinite_matrix_are_nan():
    assert_matches_cpu(linalg.eigvals, torch.tensor([[[1.0, 0], [0, 1]], [[INF, 1], [1, 1]]]))
    with pytest.raises(linalg.LinAlgError, match="non-finite"):
        on_device(linalg.eigvals, torch.full((3, 3), NAN))


def test_complex_svd_writes_to_out():
    a = torch.randn(3, 3, dtype=torch.complex64)
    out = torch.empty_like(a), torch.empty(3), torch.empty_like(a)
    u, s, v = on_device(torch.svd, a, out=out)
    assert_close(u * s @ v.mH, a)


def test_a_product_that_counts_for_nothing_spreads_no_nan():
    bias, undefined = torch.ones(2, 2), torch.full((3, 2, 2), NAN)
    assert (on_device(torch.addbmm, bias, undefined, undefined, alpha=0) == 1).all()
    assert (on_device(torch.addmm, bias, torch.ones(2, 0), torch.ones(0, 2), alpha=INF) == 1).all()


@pytest.mark.parametrize(
    ("dtype", "bits"), [(torch.int8, 7), (torch.int32, 15), (torch.int64, 22), (torch.int64, 62)]
)
def test_integer_products_are_exact_and_wrap_round(dtype, bits):
    a, b = torch.randint(2 ** (bits - 1), 2**bits, (2, 2, 30, 1100), dtype=dtype)
    assert_matches_cpu(torch.bmm, a, b.mT)


def test_a_long_product_with_an_expanded_vector_keeps_its_precision():
    a = torch.full((2, 2**21), 0.1)
    result = on_device(lambda a: torch.mv(a, a.new_ones(1).expand(a.size(1))), a)
    assert_close(result, a.sum(1), rtol=2e-3, atol=0)


def test_a_repeated_strided_matrix_is_copied_once():
    def product(a, b):
        return torch.bmm(a, b[:, ::2].expand(len(a), -1, -1))

    assert temporaries(product, torch.randn(100, 2, 256), torch.randn(256, 256)) < 1e6


@pytest.mark.parametrize("p", [0, 0.5, 1, 2, 3, INF])
@pytest.mark.parametrize("shape", [(330, 3), (40, 300), (400, 5, 2)])
def test_distances_whichever_axis_is_the_longest(shape, p):
    def distances(x):
        x = x.detach().requires_grad_()
        results = [torch.cdist(x, x[..., 1:, :].detach(), p, "donot_use_mm_for_euclid_dist")]
        results += [F.pdist(x, p)] if x.dim() == 2 else []
        return results, [torch.autograd.grad(each.square().sum(), x) for each in results]

    assert_matches_cpu(distances, torch.randn(shape, dtype=torch.float64))


def test_distances_of_a_broadcast_batch_need_little_memory():
    x1, x2 = torch.randn(100, 1, 64), torch.randn(1000, 64)
    assert temporaries(torch.ops.aten._cdist_forward, x1, x2, 1, None) < 5e6


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("shape", [(0, 0), (4, 4), (40, 3, 3)])
def test_cholesky_inverse_of_a_factor_whose_diagonal_is_not_real(shape, upper):
    factor = torch.randn(shape, dtype=torch.complex128) + 4 * torch.eye(shape[-1])
    assert_matches_cpu(torch.cholesky_inverse, factor, upper)
