"""Plain torch.compile and the device's own backend, against the device's eager results."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close


def randn(*shape, device="npy"):
    return torch.randn(shape, device=device, requires_grad=True)


def check(function, optimized, *inputs):
    expected, actual = function(*inputs), optimized(*inputs)
    assert_close(actual, expected)
    weights = torch.randn_like(expected)
    leaves = [each for each in inputs if each.requires_grad]
    assert_close(
        torch.autograd.grad(actual, leaves, weights), torch.autograd.grad(expected, leaves, weights)
    )


def check_module(model, compiled, x):
    twin = copy.deepcopy(model)
    expected, actual = model(x), compiled(twin)(x)
    assert_close(actual, expected, rtol=1e-4, atol=1e-4)
    weights = torch.randn_like(expected)
    expected.backward(weights)
    actual.backward(weights)
    gradients = [[each.grad for each in module.parameters()] for module in (twin, model)]
    assert_close(*gradients, rtol=1e-4, atol=1e-4)
    assert_close(twin.state_dict(), model.state_dict())


def test_plain_compile_trains_a_model(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    model = nn.Sequential(nn.Linear(4, 8), nn.GELU(), nn.Linear(8, 2)).to("npy")
    check_module(model, torch.compile, randn(3, 4))


def test_transformer_layer(compiled):
    layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, batch_first=True, device="npy")
    check_module(layer, compiled, randn(2, 5, 8))


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
def test_convolutions_and_running_statistics(compiled, layout):
    layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()
    model = nn.Sequential(*layers).to("npy", memory_format=layout)
    check_module(model, compiled, randn(2, 3, 6, 6).contiguous(memory_format=layout))


def test_one_graph_serves_every_size(compiled):
    def function(x, bias):
        y = (torch.tanh(x + bias) * x - 1).exp()
        return torch.cat([y, x]).reshape(-1)[1:] / x.shape[0]

    optimized = compiled(function, dynamic=True)
    check(function, optimized, randn(3, 4), randn(4))
    with torch.compiler.set_stance("fail_on_recompile"):
        check(function, optimized, randn(7, 5), randn(5))


def test_a_size_that_depends_on_values(compiled):
    def function(x):
        return (x[x > 0] * 2).sin()

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        x = randn(9).detach()
        assert_close(compiled(function)(x), function(x))


def test_mutation_of_inputs_and_views(compiled):
    def function(x, y, index):
        before = x * 1
        x.mul_(2)
        x[1:, ::2] += y[:2, :2]
        x.diagonal().zero_()
        y[index] = before[0]
        y.t()[0].neg_()
        return before + x, x[1]

    inputs = [randn(3, 4).detach(), randn(3, 4).detach(), torch.tensor([2, 0], device="npy")]
    twins = [each.clone() for each in inputs]
    total, row = compiled(function)(*twins)
    assert_close((total, row), function(*inputs))
    assert_close(twins, inputs)
    assert row.data_ptr() == twins[0][1].data_ptr()


def test_custom_operators(compiled):
    def function(x, weight):
        return torch.ops.npy.swiglu(torch.ops.npy.fused_rms_norm(x, weight), x).fused_rms_norm()

    check(function, compiled(function), randn(3, 4), randn(4))


def test_a_library_operator_that_mutates(compiled):
    @torch.library.custom_op("stack_tests::accumulate", mutates_args=["total"])
    def accumulate(total: torch.Tensor, x: torch.Tensor) -> None:
        total.add_(x)

    def function(x):
        total = x + 1
        before = total[1:] * 1
        accumulate(total[1:], x[1:])
        return total, before

    x = randn(4).detach()
    assert_close(compiled(function)(x), function(x))


def test_backward_uses_the_dropout_mask_of_forward(compiled):
    optimized = compiled(lambda x: F.dropout(x, 0.5) + x * torch.randint_like(x, 3))
    x = torch.ones(2000, device="npy", requires_grad=True)
    torch.manual_seed(1)
    first = optimized(x)
    first.sum().backward()
    assert_close(x.grad, first.detach())
    assert first.unique().tolist() == [0, 1, 2, 3, 4]
    assert not torch.equal(optimized(x), first)
    torch.manual_seed(1)
    assert torch.equal(optimized(x), first)


def test_constants_factories_and_the_second_device(compiled):
    def function(x):
        scale = torch.tensor([1.0, -2.0, 3.0], device=x.device)
        mask = torch.arange(3, device=x.device) > 0
        return (x * scale).masked_fill(mask, 0.5) + torch.tensor(2.0, device=x.device)

    check(function, compiled(function), randn(2, 3, device="npy:1"))


def test_control_flow(compiled):
    def function(x):
        return torch.cond(x.sum() > 0, lambda x: x.sin().cumsum(0), lambda x: x.cos() * 2, (x,))

    optimized = compiled(function)
    x = torch.rand(4, device="npy")
    assert_close(optimized(x), x.sin().cumsum(0))
    assert_close(optimized(-x), x.cos() * 2)


def test_autocast(compiled):
    def function(x, weight):
        with torch.autocast("npy", torch.bfloat16):
            return F.linear(x, weight).relu()

    check(function, compiled(function), randn(3, 4), randn(5, 4))


def test_sums_of_products(compiled):
    def function(a, b):
        return torch.cat([a @ b + b @ a, torch.addmm(a, a, b)], 1).softmax(1)

    check(function, compiled(function), randn(3, 3), randn(3, 3))


def test_copies_to_the_cpu_and_back(compiled):
    def function(x):
        return (x.t().cpu().to("npy") * x).cpu().expand(2, 3, 3).to("npy")

    check(function, compiled(function), randn(3, 3))


def test_foreach_operators(compiled):
    def function(tensors):
        torch._foreach_add_(tensors, torch._foreach_mul(tensors, 2))

    tensors = [torch.ones(2, device="npy"), torch.arange(3.0, device="npy")]
    compiled(function)(tensors)
    assert [each.tolist() for each in tensors] == [[3, 3], [0, 3, 6]]


def test_kernels_are_not_traced_where_a_compiled_function_runs_eagerly():
    graphs = []

    def record(graph, inputs):
        graphs.append([node.target for node in graph.graph.nodes if node.op.startswith("call")])
        return graph

    @torch.compiler.disable(recursive=False)
    def eager_part(x):
        return torch.ops.npy.fused_rms_norm(torch.lgamma(x.sin())) + torch.rand_like(x) * 0

    def function(x):
        return eager_part(x).cos()

    check(function, torch.compile(function, backend=record), randn(5))
    assert graphs == [["cos"]]


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 4)

    def forward(self, x):
        return torch.ops.npy.swiglu(self.linear(x), x).fused_rms_norm()


def test_export_saves_loads_and_moves_to_the_cpu(tmp_path):
    from torch.export.passes import move_to_device_pass

    model = Gated().to("npy")
    shapes = {"x": {0: torch.export.Dim("batch")}}
    program = torch.export.export(model, (randn(3, 4).detach(),), dynamic_shapes=shapes)
    torch.export.save(program, tmp_path / "model.pt2")
    loaded = torch.export.load(tmp_path / "model.pt2")

    x = randn(6, 4).detach()
    assert torch.ops.npy.swiglu.default in [node.target for node in loaded.graph.nodes]
    assert_close(loaded.module()(x), model(x))
    assert_close(loaded.run_decompositions().module()(x), model(x))
    assert_close(move_to_device_pass(loaded, "cpu").module()(x.cpu()), model(x).cpu())


def test_plain_compile_gives_a_sparse_gradient():
    table = nn.Embedding(4, 2, sparse=True, device="npy")
    rows = torch.tensor([1, 2, 1], device="npy")

    def loss():
        return table(rows).sin().sum()

    actual, expected = (torch.autograd.grad(f(), table.weight) for f in (torch.compile(loss), loss))
    assert actual[0].is_sparse
    assert_close(actual[0].cpu(), expected[0].cpu())
