"""A fused run of operators must give the same bits as the operators do one by one."""

import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch_npy._compile.backend import compile_graph
from torch_npy._runtime.ops.registration import OPERATORS

EDGES = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.3,
    -2.5,
    7.0,
    1e-30,
    1e30,
    float("inf"),
    -float("inf"),
    float("nan"),
]


def fuse(function, *inputs):
    """Return the compiled function, and the names of the calls that are left in it."""
    graph = make_fx(function, tracing_mode="fake")(*inputs)
    optimized = compile_graph(graph, inputs)
    calls = [node.target.__name__ for node in graph.graph.nodes if node.op == "call_function"]
    return optimized, [name for name in calls if name != "getitem"]


def assert_same(actual, expected):
    assert_close(actual, expected, rtol=0, atol=0, equal_nan=True, check_stride=True)


def chain(x, y):
    return ((x * y + 0.1).tanh() - x).mul(y).abs().sqrt()


def test_a_long_chain_is_one_call_under_torch_compile():
    def function(x):
        for _ in range(25):
            x = (x * 1.1 + 0.2).sin().relu()
        return x

    x = torch.randn(8, device="npy")
    optimized = torch.compile(function, backend="npy")
    assert_same(optimized(x), function(x))
    with torch.profiler.profile() as profile:
        optimized(x)
    calls = [event.name for event in profile.events()]
    assert "npy_compiled::fused_pointwise" in calls and "aten::sin" not in calls


LAYOUTS = {
    "broadcast": lambda x: (x, x[0, 0, 0]),
    "transposed": lambda x: (x.transpose(1, 3), x.transpose(1, 3) + 1),
    "channels-last": lambda x: (x.contiguous(memory_format=torch.channels_last), x),
    "offset": lambda x: (x[1], x[0, :, :, :1]),
    "scalar": lambda x: (x[0, 0, 0, 0], x[1, 1, 1, 1]),
    "empty": lambda x: (x[:0], x[:0] + 1),
    "negative bit": lambda x: (torch._neg_view(x), x + 1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    inputs = LAYOUTS[layout](torch.randn(2, 3, 4, 5, device="npy:1"))
    optimized, calls = fuse(chain, *inputs)
    assert "fused_pointwise" in calls
    assert_same(optimized(*inputs), chain(*inputs))


def test_values_that_are_read_later_are_kept():
    def function(x):
        a = x + 1
        b = (a * a).sin().cos()
        c = torch.where(b > a, a, b).exp()
        return a, (c - b) / a + c.sum(), x

    x = torch.randn(9, device="npy")
    optimized, calls = fuse(function, x)
    assert calls == ["fused_pointwise", "sum.default", "add.Tensor"]
    first = optimized(x)
    optimized(x + 1)
    assert_same(first, function(x))


def test_a_run_reads_the_results_of_the_run_before():
    def function(row, matrix):
        row = chain(row, row)
        return chain(matrix, row)

    inputs = torch.randn(3, device="npy"), torch.randn(2, 3, device="npy")
    optimized, calls = fuse(function, *inputs)
    assert calls == ["fused_pointwise"] * 2
    assert_same(optimized(*inputs), function(*inputs))


@pytest.mark.parametrize(
    "dtypes",
    [
        (torch.bfloat16,) * 2,
        (torch.int64,) * 2,
        (torch.float32, torch.float64),
        (torch.cfloat,) * 2,
    ],
    ids=str,
)
def test_casts_are_left_to_the_runtime(dtypes):
    inputs = [(torch.randn(50, device="npy") * 3).to(dtype) for dtype in dtypes]
    assert_same(fuse(chain, *inputs)[0](*inputs), chain(*inputs))


def test_a_bad_argument_still_raises():
    def function(x):
        return torch.ops.aten.leaky_relu_backward(chain(x, x), x, -1.0, True)

    x = torch.randn(3, device="npy")
    with pytest.raises(RuntimeError, match="negative slope"):
        fuse(function, x)[0](x)


def test_a_kernel_cannot_write_to_its_argument(monkeypatch):
    x = torch.randn(3, device="npy")
    optimized, _ = fuse(chain, x, x + 1)
    monkeypatch.setattr(np, "tanh", lambda array, out: array.fill(0))
    with pytest.raises(RuntimeError, match="read-only"):
        optimized(x, x + 1)


def test_verify_sees_each_operator():
    x, y = torch.randn(2, 3, device="npy")
    with torch.npy.verify(save_to=None) as session:
        fuse(chain, x, y)[0](x, y)
    assert session.checked["aten::tanh"] == 1


def test_activations_with_settings():
    def function(x):
        x = F.gelu(F.leaky_relu(x, 0.3), approximate="tanh").add(x, alpha=3).clamp(max=2) ** 3
        return torch.ops.aten.div.Scalar(x.div(0.7, rounding_mode="floor"), 3) * (2**40 + 1)

    x = torch.randn(50, device="npy")
    optimized, calls = fuse(function, x)
    assert calls == ["fused_pointwise"]
    assert_same(optimized(x), function(x))


def run_ending_in(operator):
    namespace, _, name = operator.name.partition("::")
    name, _, overload = name.partition(".")
    op = getattr(getattr(getattr(torch.ops, namespace), name), overload or "default")
    numbers = {"number": 0.7, "float": 0.7, "int": 2, "bool": False}

    def call(x, y):
        tensors = itertools.cycle([x.neg().neg(), y * 1])
        required = [each for each in op._schema.arguments if not each.has_default_value()]
        values = {
            each.name: next(tensors) if str(each.type) == "Tensor" else numbers.get(str(each.type))
            for each in required
        }
        return op(**values)

    return call


@pytest.mark.parametrize(
    "dtype", [torch.float32, pytest.param(torch.float64, marks=pytest.mark.slow)]
)
def test_every_pointwise_operator(dtype):
    edges = torch.tensor(EDGES, dtype=dtype, device="npy")
    x, y = edges.repeat(len(EDGES)), edges.repeat_interleave(len(EDGES))
    fused = 0
    for operator in OPERATORS.values():
        if not (operator.pointwise and operator.ways[0].kind == "kernel"):
            continue
        function = run_ending_in(operator)
        try:
            expected = function(x, y)
            graph = make_fx(function, tracing_mode="fake")(x, y)
        except (RuntimeError, NotImplementedError):
            continue  # These arguments do not suit the operator.
        actual = compile_graph(graph, (x, y))(x, y)
        assert_close(actual, expected, rtol=0, atol=0, equal_nan=True, msg=operator.name)
        fused += not any(
            isinstance(node.target, torch._ops.OpOverload) for node in graph.graph.nodes
        )
    assert fused > 120
