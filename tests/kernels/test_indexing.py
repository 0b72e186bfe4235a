"""Reading and writing by index: layouts, empty operands, errors and the cost of a few rows."""

import pytest
import torch
from parity import assert_both_refuse, assert_matches_cpu, on_device, temporaries
from torch import tensor
from torch.testing import assert_close

pytestmark = pytest.mark.filterwarnings("ignore:index_reduce")


def spread(index, source, dim):
    """`index` as scatter takes it, expanded over the other dimensions."""
    return index.view([-1 if d == dim else 1 for d in range(source.dim())]).expand(source.shape)


def put(x, dim, index, source, accumulate):
    return torch.ops.aten.index_put_(x, [None] * dim + [index], source, accumulate)


# Each takes the target, a dimension, a vector of indices, and one slice for each of those.
ACCUMULATING = {
    "index_add_": lambda x, d, i, s: x.index_add_(d, i, s),
    "index_add_ with alpha": lambda x, d, i, s: x.index_add_(d, i.int(), s, alpha=2),
    "index_reduce_": lambda x, d, i, s: x.index_reduce_(d, i, s, "amax", include_self=False),
    "index_reduce_ to a mean": lambda x, d, i, s: x.index_reduce_(d, i, s, "mean"),
    "index_put_": lambda x, d, i, s: put(x, d, i - x.shape[d], s, True),
    "scatter_add_": lambda x, d, i, s: x.scatter_add_(d, spread(i, s, d), s),
    "scatter_add_ by elements": lambda x, d, i, s: x.scatter_add_(d, spread(i, s, d) + 0, s),
    "scatter_reduce_": lambda x, d, i, s: x.scatter_reduce_(
        d, spread(i, s, d), s, "mean", include_self=False
    ),
    "put_": lambda x, d, i, s: x.put_(-spread(i, s, d), s, accumulate=True),
    "index_fill_": lambda x, d, i, s: x.index_fill_(d, i, 7),
    "scatter_ of a number": lambda x, d, i, s: x.scatter_(d, spread(i, s, d), 2, reduce="add"),
}
COPYING = {
    "index_copy_": lambda x, d, i, s: x.index_copy_(d, i, s),
    "index_put_ of distinct rows": lambda x, d, i, s: put(x, d, i, s, False),
    "scatter_": lambda x, d, i, s: x.scatter_(d, spread(i, s, d), s),
}
READING = {
    "gather": lambda x, d, i, s: x.gather(d, spread(i, s, d)),
    "gather by elements": lambda x, d, i, s: x.gather(d, spread(i, s, d) + 0),
    "index_select": lambda x, d, i, s: x.index_select(d, i),
    "index": lambda x, d, i, s: torch.ops.aten.index(x, [None] * d + [i]),
    "take": lambda x, d, i, s: x.take(-i),
}
OPERATORS = ACCUMULATING | COPYING | READING
VIEWS = {
    "whole": lambda x: x,
    "transposed": lambda x: x.transpose(0, -1),
    "with gaps": lambda x: x[1:][..., ::2],
}


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int32])
def test_only_the_named_elements_of_a_view_are_touched(name, view, dtype):
    def call(base, dim, index, source):
        return OPERATORS[name](VIEWS[view](base), dim, index, source), base

    for shape, dim, count in [
        ((9,), 0, 20),
        ((40, 1030), 0, 3),
        ((300, 40), 0, 4000),
        ((30, 6, 5), 1, 7),
        ((700, 800), 1, 400),
    ]:
        base = torch.randint(-2, 3, shape).to(dtype)
        sizes = list(VIEWS[view](base).shape)
        index = torch.randint(sizes[dim], (count,))
        index = index.unique() if name in COPYING else index
        sizes[dim] = len(index)
        source = torch.randint(-2, 3, sizes).to(dtype)
        if name == "put_" or name == "scatter_ of a number":
            # The sums stay where bfloat16 counts exactly.
            index, source = index[:20], source.narrow(dim, 0, min(20, len(index)))
            source = source * (torch.rand(source.shape) < 0.02)
        assert_matches_cpu(call, base, dim, index, source)


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_a_few_rows_cost_no_more_than_those_rows(name, view, dtype):
    base = torch.zeros(4096, 1024, dtype=dtype, device="npy")
    x = VIEWS[view](base)
    index, source = tensor([5, 900, 5, 17]), torch.ones(4, x.shape[1], dtype=dtype)
    assert temporaries(OPERATORS[name], x, 0, index, source) < base.nbytes / 4


@pytest.mark.parametrize("name", ["index_add_", "index_reduce_", "scatter_add_", "scatter_reduce_"])
def test_a_half_tensor_is_not_widened_for_a_few_rows(name):
    # Widening, which happens outside NumPy, would make this signalling NaN a quiet one.
    bits = torch.full((8, 4), 0x7C01, dtype=torch.int16, device="npy")
    index, source = tensor([1], device="npy"), torch.ones(1, 4, dtype=torch.half, device="npy")
    OPERATORS[name](bits.view(torch.half), 0, index, source)
    assert (bits.cpu()[2:] == 0x7C01).all()


@pytest.mark.parametrize("name", ["index_add_", "scatter_add_", "scatter_add_ by elements"])
@pytest.mark.parametrize("width", [1, 16, 600])
def test_a_half_sum_is_rounded_once(name, width):
    x, source = (torch.ones(rows, width, dtype=torch.bfloat16) for rows in (2, 511))
    result = on_device(OPERATORS[name], x, 0, torch.zeros(511, dtype=torch.int64), source)
    assert result[:, -1].tolist() == [512, 1]


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.parametrize(
    ("shape", "count"), [((3,), 0), ((0,), 0), ((3, 2), 0), ((0, 2), 0), ((0, 0), 0), ((3, 0), 1)]
)
def test_empty_indices_and_operands(name, shape, count):
    if name == "take" and count:
        count = 0
    index, source = torch.zeros(count, dtype=torch.int64), torch.ones(count, *shape[1:])
    assert_matches_cpu(OPERATORS[name], torch.ones(shape), 0, index, source)


def test_an_expert_with_no_tokens_has_a_gradient():
    def gradients(x, index, source):
        x, source = x.requires_grad_(), source.requires_grad_()
        return torch.autograd.grad(x.index_add(0, index, source).sum(), (x, source))

    assert_matches_cpu(gradients, torch.ones(3, 2), torch.zeros(0).long(), torch.ones(0, 2))


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.parametrize(("shape", "dim"), [((3,), 0), ((3, 2), 0), ((2, 3, 2), 1)])
def test_an_index_out_of_range_has_the_cpus_type_of_error(name, shape, dim):
    x = torch.ones(shape)
    arguments = (x, dim, tensor([50]), x.narrow(dim, 0, 1).clone())
    with pytest.raises((IndexError, RuntimeError)) as expected:
        OPERATORS[name](*arguments)
    with pytest.raises(expected.type, match=r"index -?(50|47) (is out of bounds for dim|on a t)"):
        on_device(OPERATORS[name], *arguments)


@pytest.mark.parametrize(
    ("index", "source", "error", "message"),
    [
        (tensor([[0]]), torch.ones(1, 2), IndexError, "supposed to be a vector"),
        (tensor([0.0]), torch.ones(1, 2), RuntimeError, "int32/int64"),
        (tensor([0]), torch.ones(1, 2).double(), RuntimeError, "same scalar type"),
        (tensor([0]), torch.ones(2, 2), RuntimeError, r"Number of indices \(1\)"),
        (tensor([0]), torch.ones(1, 1), RuntimeError, "must match self tensor shape"),
    ],
)
def test_index_add_checks_its_arguments(index, source, error, message):
    with pytest.raises(error):
        torch.ones(3, 2).index_add(0, index, source)
    with pytest.raises(error, match=message):
        on_device(torch.index_add, torch.ones(3, 2), 0, index, source)


@pytest.mark.parametrize("accumulate", [False, True])
@pytest.mark.parametrize(
    "indices",
    [
        [None, tensor([[0], [-1]]), tensor([1, 2, 0])],
        [tensor([1, 0]), None, tensor([-1, 2])],
        [None, tensor([[True, False, True, False]] * 3)],
        [tensor([False, True]), None, tensor([0, 3])],
    ],
)
def test_several_indices_and_masks(indices, accumulate):
    x = torch.randn(2, 3, 4, 5)
    values = torch.randn_like(torch.ops.aten.index(x, indices))
    assert_matches_cpu(torch.ops.aten.index_put, x, indices, values, accumulate)
    assert_matches_cpu(torch.ops.aten.index_put, x, indices, values[:1], accumulate)


@pytest.mark.parametrize(
    "write",
    [
        lambda x, i: x.index_put_((i,), x.new_ones(())),
        lambda x, i: x.index_fill_(0, i, 1),
        lambda x, i: x.masked_fill_(i == 0, 1),
    ],
)
def test_writing_to_an_expanded_tensor_warns(write):
    x = torch.zeros(1, device="npy")
    with pytest.warns(UserWarning, match="on expanded tensors is deprecated"):
        write(x.expand(2), tensor([0, 0], device="npy"))
    assert x.item() == 1


@pytest.mark.parametrize("reduce", ["sum", "mean", "prod", "max"])
def test_segments_of_wide_rows_that_leave_some_out(reduce):
    def reduced_and_gradient(data, offsets):
        result = torch.segment_reduce(data.requires_grad_(), reduce, offsets=offsets, axis=1)
        return result, *torch.autograd.grad(result, data, torch.ones_like(result))

    data = 1 + torch.randn(2, 40, 1000, dtype=torch.float64) / 8
    actual = on_device(reduced_and_gradient, data, offsets := tensor([[3, 9, 30], [0, 20, 40]]))
    assert_close(actual, reduced_and_gradient(data, offsets))


def test_values_under_a_mask_may_not_have_a_dimension_too_many():
    arguments = (torch.ones(2, 3), (tensor([True, True]),), torch.ones(1, 1, 3))
    assert_both_refuse("cannot be broadcast to indexing result", torch.index_put, *arguments)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, i: x.index_add_(0, i, x),
        lambda x, i: x.index_add_(0, x, i),
        lambda x, i: x.index_reduce_(0, i, x, "amax"),
        lambda x, i: x.index_fill_(0, x, 1),
        lambda x, i: x.index_put_((i,), x),
        lambda x, i: x.index_put_((x,), i),
        lambda x, i: x.put_(i, x),
        lambda x, i: x.put_(x, i),
        lambda x, i: torch.index_select(x, 0, i, out=x),
        lambda x, i: torch.take(i, x, out=x),
        lambda x, i: torch.masked_select(x, i >= 0, out=x),
        lambda x, i: torch.nonzero(x, out=x),
    ],
)
def test_the_output_may_not_be_an_input(call):
    assert_both_refuse("single memory location", call, tensor([1, 2, 0]), tensor([2, 0, 1]))


def test_an_element_of_a_tensor_may_fill_it_under_a_mask():
    assert_matches_cpu(lambda x: x.index_put_((x > 0,), x[1]), tensor([-1.0, 2, 3]))


def test_no_index_fits_a_dimension_of_size_zero_even_if_nothing_is_written():
    arguments = (torch.ones(0, 0), (tensor([0]),), tensor(1.0))
    with pytest.raises(IndexError):
        torch.index_put(*arguments)
    with pytest.raises(IndexError, match="dimension with size 0"):
        on_device(torch.index_put, *arguments)
