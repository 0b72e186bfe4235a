"""The reference device with some kernels replaced: most by faulty ones, a few by unusual ones."""

import ctypes
import threading
import warnings

import torch
import torch_npy  # noqa: F401

aten = torch.ops.aten
library = torch.library.Library("aten", "IMPL")


def plant(name):
    def register(kernel):
        with warnings.catch_warnings(action="ignore"):
            library.impl(name, kernel, "PrivateUse1", allow_override=True)

    return register


def on_host(function, x, *args, **kwargs):
    return function(x.cpu(), *args, **kwargs).to(x.device)


@plant("tanh")
def wrong_formula(x):
    return on_host(torch.tanh, x) * 1.001


@plant("neg")
def ignores_strides(x):
    as_if_dense = x.as_strided(x.shape, torch.empty(x.shape).stride())
    return on_host(torch.neg, as_if_dense)


@plant("sqrt")
def wrong_dtype(x):
    return on_host(torch.sqrt, x).double()


@plant("aminmax")
def wrong_value_behind_a_wrong_dtype(x, *, dim=None, keepdim=False):
    least, greatest = torch.aminmax(x.cpu(), dim=dim, keepdim=keepdim)
    return least.double().to(x.device), (greatest + 1).to(x.device)


@plant("rsqrt")
def wrong_shape(x):
    return on_host(torch.rsqrt, x).unsqueeze(0)


@plant("log")
def wrong_device(x):
    return torch.log(x.cpu())


@plant("tril")
def wrong_strides(x, diagonal=0):
    return torch.tril(x.cpu(), diagonal).mT.contiguous().mT.to(x.device)


@plant("ceil")
def always_contiguous(x):
    return on_host(torch.ceil, x).contiguous()


@plant("exp")
def changes_its_input(x):
    result = on_host(torch.exp, x)
    x.copy_(result)
    return result


@plant("cos")
def crashes(x):
    if not x.is_contiguous():
        ctypes.string_at(0)
    return on_host(torch.cos, x)


@plant("cosh")
def hangs(x):
    threading.Event().wait()


@plant("sinh")
def raises(x):
    raise RuntimeError("</script><b>[bold]no sinh\x1b")


@plant("sigmoid_backward")
def wrong_gradient(grad, result):
    return grad * result


@plant("floor_")
def forgets_to_write(x):
    return x


@plant("trunc.out")
def writes_into_gaps(x, *, out):
    result = on_host(torch.trunc, x, out=torch.empty(0, dtype=out.dtype))
    if out.numel() > 1 and not out.is_contiguous():
        out.as_strided((1,), (1,), out.storage_offset() + 1).zero_()
    return out.resize_(x.shape).copy_(result)


@plant("trace")
def checks_nothing(x):
    return x.cpu().diagonal().sum().to(x.device)


@plant("dot")
def counts_on_zeroed_memory(x, y):
    return x.new_empty(()) + on_host(torch.dot, x, y.cpu())


@plant("_softmax")
def does_not_subtract_the_maximum(x, dim, half_to_float):
    powers = x.cpu().contiguous().exp()
    return (powers / powers.sum(dim, keepdim=True)).to(x.device)


@plant("embedding_dense_backward")
def ignores_padding_idx(grad, indices, rows, padding_idx, scale):
    return on_host(aten.embedding_dense_backward, grad, indices.cpu(), rows, -1, scale)


@plant("bmm")
def forgets_the_last_partial_tile(a, b):
    depth = a.size(-1) // 32 * 32 or a.size(-1)
    return on_host(torch.bmm, a[..., :depth], b.cpu()[:, :depth])


@plant("mm")
def drops_a_term(a, b):
    return on_host(torch.mm, a[:, 1:], b.cpu()[1:])


@plant("relu")
def turns_nan_into_zero(x):
    return on_host(torch.fmax, x, torch.zeros(()))


@plant("var.correction")
def subtracts_the_square_of_the_mean(x, dim=None, *, correction=None, keepdim=False):
    host = x.cpu()
    exact = torch.var(host, dim, correction=correction, keepdim=keepdim)
    squared_mean = host.mean(dim, keepdim=keepdim) ** 2
    return (exact + squared_mean - squared_mean).to(x.device)


@plant("exponential_")
def wrong_distribution(x, lambd=1.0, *, generator=None):
    return x.copy_(torch.empty(x.shape).exponential_(lambd * 1.5))


unseeded = torch.Generator().manual_seed(1)


@plant("cauchy_")
def ignores_the_seed(x, median=0.0, sigma=1.0, *, generator=None):
    return x.copy_(torch.empty(x.shape).cauchy_(median, sigma, generator=unseeded))


@plant("native_dropout")
def mask_is_not_the_one_applied(x, p, train):
    result, mask = (torch.native_dropout(x.cpu(), p, train)[index] for index in (0, 1))
    return result.to(x.device), mask.to(x.device)


@plant("uniform_")
def other_numbers_from_the_right_distribution(x, low=0.0, high=1.0, *, generator=None):
    return x.copy_(high - (high - low) * torch.rand(x.shape))


@plant("_linalg_eigh")
def other_signs(x, uplo="L", compute_v=True):
    values, vectors = aten._linalg_eigh(x.cpu(), uplo, compute_v)
    return values.to(x.device), vectors.neg_().to(x.device)


@plant("linalg_qr")
def signs_that_do_not_cancel(x, mode="reduced"):
    q, r = torch.linalg.qr(x.cpu(), mode)
    return q.neg_().to(x.device), r.to(x.device)


@plant("kthvalue")
def last_of_tied_elements(x, k, dim=-1, keepdim=False):
    values, indices = torch.kthvalue(x.cpu().flip(dim), k, dim, keepdim)
    last = x.size(dim) - 1 if x.dim() else 0
    return values.to(x.device), (last - indices).to(x.device)


fallbacks = {"aten::erf": 0}
real_fallback_counts = torch.npy.fallback_counts
torch.npy.fallback_counts = lambda: real_fallback_counts() | fallbacks


@plant("erf")
def falls_back(x):
    fallbacks["aten::erf"] += 1
    return on_host(torch.erf, x)
