"""Solvers and factorizations past one kernel's size, and their errors."""

import pytest
import torch
from parity import assert_matches_cpu, on_device


def normal(*shape):
    return torch.randn(shape, dtype=torch.float64)


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("left", [False, True])
def test_triangular_solve_reads_one_triangle(upper, left):
    a, b = normal(2, 1, 75, 75) / 8 + torch.eye(75), normal(3, 75, 140)
    unread = torch.full_like(a, torch.nan)
    a += unread.tril(-1) if upper else unread.triu(1)
    assert_matches_cpu(
        torch.linalg.solve_triangular, a, b if left else b.mT, upper=upper, left=left
    )


@pytest.mark.parametrize("shape", [(2, 75, 75), (90, 41), (41, 90)])
def test_lu(shape):
    assert_matches_cpu(lambda a: (*torch.linalg.lu_factor(a), *torch.linalg.lu(a)), normal(*shape))


def test_what_rests_on_lu():
    def solve(a, b):
        factors = torch.linalg.lu_factor(a)
        adjoint = torch.linalg.lu_solve(*factors, b, adjoint=True)
        return torch.linalg.solve(a, b), adjoint, a.inverse(), a.det(), *a.slogdet()

    assert_matches_cpu(solve, normal(2, 70, 70), normal(2, 70, 3))


@pytest.mark.parametrize("upper", [False, True])
def test_what_rests_on_cholesky(upper):
    def solve(a, b):
        factor = torch.linalg.cholesky(a, upper=upper)
        return factor, torch.cholesky_solve(b, factor, upper), torch.cholesky_inverse(factor, upper)

    root = normal(2, 75, 150)
    assert_matches_cpu(solve, root @ root.mT, normal(75, 3))


def test_the_status_names_the_first_failure():
    a = torch.eye(70, dtype=torch.float64).repeat(2, 1, 1)
    a[1, 40, 40] = a[1, 60, 60] = 0
    for factor in (torch.linalg.cholesky_ex, torch.linalg.lu_factor_ex):
        assert on_device(lambda a, factor=factor: factor(a).info, a).tolist() == [0, 41]
    for refuse in (torch.linalg.cholesky, torch.linalg.inv, torch.cholesky_inverse):
        with pytest.raises(torch.linalg.LinAlgError, match="Batch element 1"):
            on_device(refuse, a)


@pytest.mark.parametrize("pivot", [0, 4])
def test_a_pivot_out_of_range_raises(pivot):
    pivots = torch.tensor([1, pivot, 3], dtype=torch.int32)
    with pytest.raises(RuntimeError, match=f"between 1 and 3, but one is {pivot}"):
        on_device(torch.linalg.lu_solve, normal(3, 3), pivots, normal(3, 2))
