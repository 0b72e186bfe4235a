"""Special functions that the formula language does not have."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ...launching import Kernel

_MVLGAMMA = Kernel("special.mvlgamma")
_POLYGAMMA = Kernel("special.polygamma")


def mvlgamma(self: Tensor, p: int, *, out: Tensor) -> None:
    _MVLGAMMA._map([out], [self], [p])


def polygamma(n: int, self: Tensor, *, out: Tensor) -> None:
    if n == 0:
        torch.digamma(self, out=out)
    else:
        _POLYGAMMA._map([out], [self], [n])


def _launcher(
    name: str, numbers: Sequence[int] = (), options: Sequence[bool] = ()
) -> Callable[..., None]:
    kernel = Kernel(name)

    def launch(*operands: Tensor, out: Tensor) -> None:
        kernel._map([out], operands, numbers, options)

    return launch


def _bessel(family: str, order: int, *, variant: bool = False) -> Callable[..., None]:
    """`variant` selects the scaled modified function, or the ordinary one of the second kind."""
    return _launcher(f"bessel.{family}", options=[order == 1, variant])


def _chebyshev(kind: str, *, shifted: bool = False) -> Callable[..., None]:
    return _launcher("polynomials.chebyshev", ["tuvw".index(kind) + 1, shifted])


ndtri = _launcher("special.ndtri")
zeta = _launcher("special.zeta")
igamma = _launcher("special.igamma", options=[False])
igammac = _launcher("special.igamma", options=[True])

i0 = _bessel("modified_first_kind", 0)
i1 = _bessel("modified_first_kind", 1)
i0e = _bessel("modified_first_kind", 0, variant=True)
i1e = _bessel("modified_first_kind", 1, variant=True)
k0 = _bessel("modified_second_kind", 0)
k1 = _bessel("modified_second_kind", 1)
k0e = _bessel("modified_second_kind", 0, variant=True)
k1e = _bessel("modified_second_kind", 1, variant=True)
j0 = _bessel("ordinary", 0)
j1 = _bessel("ordinary", 1)
y0 = _bessel("ordinary", 0, variant=True)
y1 = _bessel("ordinary", 1, variant=True)

chebyshev_t, chebyshev_u, chebyshev_v, chebyshev_w = map(_chebyshev, "tuvw")
shifted_t, shifted_u, shifted_v, shifted_w = (_chebyshev(kind, shifted=True) for kind in "tuvw")
hermite_h = _launcher("polynomials.hermite", [2])
hermite_he = _launcher("polynomials.hermite", [1])
laguerre = _launcher("polynomials.laguerre")
legendre = _launcher("polynomials.legendre")
