"""Dispatch keys, `backendgen explain`, and the schema's autocast policies."""

import re
from pathlib import Path

import pytest
import torch
import torch_acme  # noqa: F401
from backendgen._aten.catalog import installed_aten
from backendgen._plan.backend import plan_backend
from backendgen._tools.explain import explain
from torch._dispatch.python import enable_python_dispatcher
from torch.testing import assert_close

ops = torch.ops.acme
RESOLVED = plan_backend(Path(__file__).with_name("schema.yaml"))

LIVE_SOURCES = {
    "math kernel": ("CompositeImplicitAutograd",),
    "default backend kernel": (
        "CompositeExplicitAutograd",
        "CompositeExplicitAutogradNonFunctional",
    ),
    "autograd kernel": ("Autograd",),
    "backend fallback": ("fallback",),
}


def differences(written):
    """Compare each row that `explain` prints with the live dispatcher's."""
    found, compared = [], 0
    for table in explain(RESOLVED, written).split("\n\n")[1:]:
        heading, _, *rows = re.sub(r"\n +else ", " else ", table).splitlines()
        name = heading.split()[0]
        dump = torch._C._dispatch_dump_table(name)
        live = dict(re.findall(r"^(\w+): .*\[([a-z ]+)\]$", dump, re.MULTILINE))
        for key, source, *_ in map(str.split, rows):
            expected = LIVE_SOURCES.get(live[key], (key,)) if key in live else ("none",)
            compared += 1
            if source not in expected:
                found.append((name, key, source, expected))
    assert compared >= 5
    return found


def test_explain_agrees_with_the_dispatcher_on_every_operator():
    names = {*installed_aten().keys(), *(each.name for each in RESOLVED.operators)}
    assert [row for name in sorted(names) for row in differences(name)] == []


@pytest.mark.parametrize(
    ("name", "device", "value", "slope"),
    [
        ("implicit", "acme", 2, 2),
        ("implicit", "cpu", 2, 2),
        ("explicit", "acme", 3, 1),
        ("explicit", "cpu", 4, 1),
        ("layered", "acme", 5, 7),
        ("layered", "cpu", 6, 1),
        ("floor", "acme", 1, 5),
        ("floor", "cpu", 1, 0),
        ("floor_", "acme", 1, 5),
    ],
)
def test_the_key_with_precedence_serves_the_call(name, device, value, slope):
    op = getattr(torch.ops.aten if "floor" in name else ops, name)
    x = torch.ones((), device=device, requires_grad=True)
    result = op(x.clone())
    assert (result.item(), torch.autograd.grad(result, x)[0].item()) == (value, slope)
    assert torch.func.grad(lambda x: op(x.clone()))(x).item() == slope


def test_the_device_s_own_keys_and_meta():
    x = torch.ones(2, device="acme")
    assert ops.keyed(x).tolist() == [7, 7]
    assert ops.keyed(x.to("meta")).shape == (2,)
    with torch.autocast("acme"):
        assert ops.keyed(x).dtype == torch.float64
    with pytest.raises(NotImplementedError, match="'CPU' backend"):
        ops.keyed(x.cpu())


def test_the_python_dispatcher_resolves_the_same_kernels():
    def step():
        x = torch.tensor([0.5, -2.0], device="acme", requires_grad=True)
        result = ops.layered(x) + ops.explicit(x) + ops.implicit(x.sign()).scaled_tanh()
        return result, torch.autograd.grad(result.sum(), x)

    with enable_python_dispatcher():
        through_python = step()
    assert_close(through_python, step())


@pytest.mark.parametrize(
    ("call", "dtypes", "expected"),
    [
        (ops.scaled_tanh, [torch.bfloat16], torch.float32),
        (ops.cube, [torch.float32], torch.bfloat16),
        (ops.cube, [torch.float64], torch.float64),
        (lambda x, y: ops.affine(x, y[0]), [torch.bfloat16, torch.float32], torch.float32),
        (ops.affine, [torch.bfloat16, torch.bfloat16], torch.bfloat16),
        (lambda x, y: torch.mv(x.diag(), y), [torch.bfloat16, torch.float32], torch.float32),
        (torch.cos, [torch.float32], torch.bfloat16),
        (ops.row_sums, [torch.float16], torch.float16),
    ],
)
def test_the_schema_s_autocast_policy_sets_the_dtype(call, dtypes, expected):
    inputs = [torch.ones(2, dtype=dtype, device="acme", requires_grad=True) for dtype in dtypes]
    with torch.autocast("acme", torch.bfloat16):
        result = call(*inputs)
    assert result.dtype == expected
    assert [each.dtype for each in torch.autograd.grad(result.sum(), inputs)] == dtypes


def test_a_banned_operator_fails_only_under_autocast():
    x = torch.ones(2, device="acme")
    assert ops.plain(x).tolist() == [2, 2]
    with torch.autocast("acme"), pytest.raises(RuntimeError, match=r"acme::plain.*autocast"):
        ops.plain(x)
