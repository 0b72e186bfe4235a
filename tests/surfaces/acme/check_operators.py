"""Custom operators: signatures, fake kernels, writes, views, vmap, methods and modules."""

import ast
from pathlib import Path

import pytest
import torch
import torch_acme
from torch._subclasses import FakeTensorMode
from torch.testing import assert_close

ops = torch.ops.acme


def randn(*shape, **options):
    return torch.randn(*shape, device="acme", **options)


def test_optional_list_and_keyword_arguments():
    x, y = randn(2, 3), randn(3)
    assert_close(ops.affine(x, y), x * y)
    assert_close(ops.affine(x, y, y, gain=2), 2 * x * y + y)
    assert_close(ops.total([x, x + 1]), x**2 + (x + 1) ** 2)
    assert_close(ops.each_exp([x, y]), [x.exp(), y.exp()])
    assert_close(ops.sin_cos(x), (x.sin(), x.cos()))


def test_an_operator_without_tensors_follows_its_device_argument():
    assert ops.ramp(3).device == torch.device("acme:0")
    assert ops.ramp(3, device="acme:1").device == torch.device("acme:1")
    assert ops.ramp(3).tolist() == [0, 1, 2]
    assert ops.ramp(3, device="meta").shape == (3,)


CALLS = {
    "like": lambda make: ops.scaled_tanh(make(4, 3).t()),
    "like, expanded": lambda make: ops.scaled_tanh(make(1, 3).expand(2, 3)),
    "broadcast": lambda make: ops.affine(make(3, 1), make(4).double()),
    "shape and dtype": lambda make: ops.row_sums(make(2, 5), torch.float64),
    "pointwise": lambda make: ops.product(make(4, 3).t(), make(4).half()),
    "pointwise, to float": lambda make: ops.cube(make(3).long()),
    "list": lambda make: ops.each_exp([make(2), make(3, 2).t()])[1],
    "view": lambda make: ops.odd_rows(make(7, 6).t()[1:]),
    "views": lambda make: ops.ends(make(4, 2))[1],
    "factory": lambda make: ops.ramp(4, device="acme:1"),
    "aten": lambda make: (make(2, 3) @ make(3, 4)).softmax(-1),
}


@pytest.mark.parametrize("case", CALLS)
def test_fake_results_match_real_ones(case):
    def describe():
        result = CALLS[case](lambda *shape: torch.ones(shape, device="acme:1"))
        strides = [
            step for step, length in zip(result.stride(), result.shape, strict=True) if length > 1
        ]
        return result.shape, strides, result.storage_offset(), result.dtype, result.device

    with FakeTensorMode():
        fake = describe()
    assert fake == describe()


def test_tracing_without_an_output_rule_names_the_fix():
    assert ops.positives(torch.tensor([1.0, -1.0], device="acme")).tolist() == [1.0]
    with FakeTensorMode(), pytest.raises(NotImplementedError, match=r"acme::positives.*`output`"):
        ops.positives(torch.empty(2, device="acme"))


@pytest.mark.parametrize(
    "write",
    [ops.square_, lambda x: ops.accumulate(x, x.clone()), lambda x: ops.exchange([x + 1], x)],
)
def test_a_write_bumps_the_version_once_and_spoils_what_was_saved(write):
    weight, x = randn(3, requires_grad=True), randn(3)
    loss = (weight / x).sum()
    version = x._version
    write(x[:2])
    assert x._version == version + 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_writes_and_views_work_in_inference_mode():
    with torch.inference_mode():
        x = torch.arange(4.0, device="acme")
        ops.square_(ops.odd_rows(x))
    assert x.tolist() == [0, 1, 2, 9]


def test_a_view_shares_memory_base_and_version():
    base = torch.zeros(4, device="acme")
    views = [ops.odd_rows(base), *ops.ends(base)]
    views[0].add_(1)
    assert base.tolist() == [0, 1, 0, 1]
    assert all(view._base is base and view._version == base._version == 1 for view in views)


def test_compiled_writes_and_views_follow_the_input_at_any_offset():
    def step(x, state):
        ops.square_(ops.odd_rows(x))
        (old,) = ops.exchange([x], state)
        ops.negate_into(old, out=state)
        ops.accumulate(state, old)
        return old + ops.ends(x)[1]

    compiled = torch.compile(step, backend="aot_eager", fullgraph=True)
    for offset in (0, 2):
        results = []
        for function in (step, compiled):
            memory, state = torch.arange(8.0, device="acme"), torch.ones(4, device="acme")
            results.append((function(memory[offset : offset + 4], state), memory, state))
        assert_close(*results)


MAPPED = {
    "loop": lambda x, y: ops.affine(x, y, gain=2),
    "pointwise": lambda x, y: ops.product(x[0], y),
    "pointwise, mixed dtypes": lambda x, y: ops.product(x[0].double(), y),
    "lists": lambda x, y: ops.each_exp([x, y])[0] + ops.total([x, y]),
    "two results": lambda x, y: ops.sin_cos(x)[1],
    "composite": lambda x, y: ops.implicit(x),
    "view": lambda x, y: ops.odd_rows(x),
    "write": lambda x, y: ops.square_(x.clone()),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", MAPPED)
def test_vmap_equals_a_loop(case):
    function, x, y = MAPPED[case], randn(2, 4, 3), randn(4)
    expected = torch.stack([torch.stack([function(row, y) for row in rows.t()]) for rows in x])
    inner = torch.vmap(function, in_dims=(1, None))
    assert_close(inner(x[0], y), expected[0])
    assert_close(torch.vmap(inner, in_dims=(0, None))(x, y), expected)


def test_vmap_over_nothing_and_through_a_view():
    assert torch.vmap(ops.row_sums)(randn(0, 2, 3)).shape == (0, 2)
    x = torch.ones(2, 4, device="acme")
    torch.vmap(lambda row: ops.odd_rows(row).zero_())(x)
    assert x.tolist() == [[1, 0, 1, 0]] * 2


def test_vmap_refuses_to_write_every_sample_to_one_tensor():
    total = randn(3)
    with pytest.raises(RuntimeError, match="not mapped over"):
        torch.vmap(lambda row: ops.accumulate(total, row) or row)(randn(2, 3))


def test_tensor_methods():
    x = randn(3)
    assert_close(x.scaled_tanh(scale=2.0), 2 * x.tanh())
    assert_close(x.shifted(1.5), x + 1.5)
    assert_close(x.shifted(x), x + x)
    assert x.squared_() is x


def test_a_module_takes_options_in_its_constructor_and_tensors_in_forward():
    x, y = randn(3), randn(3)
    assert_close(torch_acme.nn.ScaledTanh(scale=3.0)(x), 3 * x.tanh())
    assert_close(torch_acme.nn.ScaledTanh()(x), x.tanh())
    assert_close(torch_acme.nn.Affine(gain=2)(x, y, bias=x), 2 * x * y + x)
    assert_close(torch_acme.nn.Keywords(3.0, lambda_=5.0)(from_=x), 15 * x * x)
    assert repr(torch_acme.nn.Affine(gain=2)) == "Affine(gain=2)"


def test_the_stubs_describe_every_operator():
    package = Path(torch_acme.__file__).parent
    assert (package / "py.typed").exists()
    stubs = [
        node for node in ast.parse((package / "ops.pyi").read_text()).body if hasattr(node, "args")
    ]
    assert {stub.name for stub in stubs} == {name for name in ops if not name.startswith("_")}
    for stub in stubs:
        packet = getattr(torch_acme.ops, stub.name)
        schemas = [getattr(packet, overload)._schema for overload in packet.overloads()]
        parameters = [each.arg for each in (*stub.args.args, *stub.args.kwonlyargs)]
        parameters = [name[:-1] if name in ("from_", "lambda_") else name for name in parameters]
        assert parameters in [[each.name for each in schema.arguments] for schema in schemas]
