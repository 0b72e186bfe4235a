"""Random formulas and each function of the table, against PyTorch's CPU."""

import itertools
import math
import os
from collections import Counter

import pytest
import torch
import torch_acme  # noqa: F401
from backendgen._formula.functions import FUNCTIONS
from random_formulas import DTYPES, Call, formulas
from torch.testing import assert_close

FORMULAS = formulas(int(os.environ["RANDOM_FORMULAS"]))
FLOATS = [0.0, -0.0, 1, -1, 0.1, 0.5, 2.5, -7, 1000.25, math.inf, -math.inf, math.nan]


def pairs(dtype):
    if dtype.is_floating_point:
        values = torch.tensor(FLOATS, dtype=dtype)
    elif dtype == torch.bool:
        values = torch.tensor([False, True])
    else:
        info = torch.iinfo(dtype)
        values = torch.tensor([0, 1, -1, 2, 3, -7, 8, 31, 64, 100, info.min, info.max]).to(dtype)
    return torch.cartesian_prod(values, values).unbind(1)


def expected_of(functions, values):
    nowhere = torch.zeros(len(values["x"]), dtype=torch.bool)
    call = Call(values, nowhere.clone(), nowhere.clone())
    return [function(call, ~nowhere) for function in functions], call


def on_device(name, values, kept=slice(None)):
    placed = (each[kept].acme() if torch.is_tensor(each) else each for each in values.values())
    return [each.cpu() for each in getattr(torch.ops.acme, name)(*placed)]


@pytest.mark.parametrize("name", FORMULAS)
def test_values(name):
    group, text, functions = FORMULAS[name]
    index = list(FORMULAS).index(name)
    dtype = getattr(torch, DTYPES[group][index % len(DTYPES[group])])
    x, y = pairs(dtype)
    for flag in (False, True):
        number = {"floating": 1.5 * flag, "integer": 3 * flag, "bool": flag}[group]
        values = {"x": x, "y": y, "a": number, "flag": flag, "z": x.roll(5) if flag else None}
        expected, call = expected_of(functions, values)
        kept = ~(call.divides_by_zero | call.is_open)
        wanted = [each[kept] for each in expected]
        assert_close(
            on_device(name, values, kept),
            wanted,
            rtol=0,
            atol=0,
            equal_nan=True,
            msg=lambda m: f"{m}\n{text}",
        )
        if call.divides_by_zero.any():
            with pytest.raises(RuntimeError, match="ZeroDivisionError"):
                on_device(name, values)


@pytest.mark.skipif(not os.environ["LANGUAGE_OF_KERNELS"], reason="NumPy kernels are not printed")
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.int8], ids=str)
def test_fused_formulas_give_the_bits_of_their_own_kernels(dtype, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    ops, (x, y) = torch.ops.acme, (each.acme() for each in pairs(dtype))
    calls = [
        lambda x, y: ops.awkward_names(x, y, x, y, 2, 3),
        lambda x, y: (ops.curve(x, '*/ " cube'), ops.curve(x), ops.parts(x), ops.finite(x)),
        lambda x, y: (ops.affine(x, y), ops.affine(x, y, x), ops.shifted(x, 3, 2, True)),
        lambda x, y: (ops.by_precision(x), ops.saturated(x, y), ops.either(x > y, 2)),
        lambda x, y: (ops.apply_erfinv(x), ops.apply_erfcx(x), ops.apply_digamma(y)),
    ]
    if not dtype.is_floating_point:
        calls = [*calls[1:3], lambda x, y: ops.safe_quotient(x, y | 1)]

    def every(x, y):
        return [call(x, y) for call in calls]

    before = Counter(torch.acme.device_kernel_counts())
    actual = torch.compile(every, fullgraph=True, dynamic=False)(x, y)
    served = Counter(torch.acme.device_kernel_counts()) - before
    assert set(served) == {"acme_compiled::fused_kernel"}
    assert_close(actual, every(x, y), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("name", [name for name in FORMULAS if "floating" in name])
def test_gradients(name):
    _, text, functions = FORMULAS[name]
    generator = torch.Generator().manual_seed(0)
    for flag in (False, True):
        leaves = (3 * torch.randn(3, 64, dtype=torch.double, generator=generator)).requires_grad_()
        values = {
            "x": leaves[0],
            "y": leaves[1],
            "a": 1.5,
            "flag": flag,
            "z": leaves[2] if flag else None,
        }
        found = []
        for results in (expected_of(functions, values)[0], on_device(name, values)):
            total = (results[0] + 3 * results[1]).sum() + 0 * leaves.sum()
            found += torch.autograd.grad(total, leaves, retain_graph=True)
        # Autograd gives NaN for a branch that is not taken, where the formula's gradient does not.
        kept = found[0].isfinite().all(0)
        assert_close(found[1][:, kept], found[0][:, kept], msg=lambda m: f"{m}\n{text}")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_agrees_with_its_torch_spelling(name):
    function = FUNCTIONS[name]
    is_floating = "float32" in function.domain
    grid = [-2.5, -0.75, 0.25, 0.5, 1.5, 3.0] if is_floating else [0, 4, 6, -9]
    columns = torch.tensor(list(itertools.product(grid, repeat=function.arity))).unbind(1)
    expected = eval(function.torch, {"torch": torch}, dict(zip("xyz", columns, strict=False)))
    result = getattr(torch.ops.acme, f"apply_{name}")(*(each.acme() for each in columns))
    assert_close(result.cpu(), expected, equal_nan=True)
