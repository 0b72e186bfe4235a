"""Indexing, embeddings, shapes and ranges: what PyTorch's own samples are too small to show."""

import pytest
import torch
import torch.nn.functional as F
from parity import DEVICE, assert_matches_cpu, module, nothing_staged, on_device
from torch import tensor
from torch.testing import assert_close

pytestmark = pytest.mark.filterwarnings("ignore:index_reduce")


def small_integers(*shape, dtype=torch.float32):
    """Small integers, whose sums are exact in any order."""
    return torch.randint(-2, 3, shape).to(dtype)


def spread(index, source, dim):
    return index.view([-1 if d == dim else 1 for d in range(source.dim())]).expand(source.shape)


def put(x, dim, index, source, accumulate):
    return torch.ops.aten.index_put_(x, [None] * dim + [index], source, accumulate)


# Each takes the target, a dimension, a vector of indices, and one slice for each of those.
OPERATORS = {
    "index_add_": lambda x, d, i, s: x.index_add_(d, i.int(), s, alpha=2),
    "index_reduce_": lambda x, d, i, s: x.index_reduce_(d, i, s, "amax", include_self=False),
    "index_reduce_ to a mean": lambda x, d, i, s: x.index_reduce_(d, i, s, "mean"),
    "index_put_": lambda x, d, i, s: put(x, d, i - x.shape[d], s, True),
    "index_fill_": lambda x, d, i, s: x.index_fill_(d, i, 7),
    "scatter_": lambda x, d, i, s: x.scatter_(d, spread(i, s, d), s),
    "scatter_add_": lambda x, d, i, s: x.scatter_add_(d, spread(i, s, d).contiguous(), s),
    "gather": lambda x, d, i, s: x.gather(d, spread(i, s, d).contiguous()),
    "index_select": lambda x, d, i, s: x.index_select(d, i),
    "take": lambda x, d, i, s: x.take(-i),
}
VIEWS = {
    "whole": lambda x: x,
    "transposed": lambda x: x.transpose(0, -1),
    "with gaps": lambda x: x[1:][..., ::2],
}


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.parametrize("view", VIEWS)
def test_duplicates_in_a_view_past_one_run(name, view):
    def call(base, dim, index, source):
        return OPERATORS[name](VIEWS[view](base), dim, index, source), base

    for shape, dim, count in [
        ((90,), 0, 9000),
        ((600, 1030), 0, 700),
        ((30, 40), 0, 5000),
        ((30, 6, 5), 1, 7),
        ((70, 80), 1, 400),
    ]:
        base = small_integers(*shape)
        sizes = list(VIEWS[view](base).shape)
        index = torch.randint(sizes[dim], (count,))
        sizes[dim] = count
        assert_matches_cpu(call, base, dim, index, small_integers(*sizes))


def test_the_last_of_duplicates_wins_in_every_range_of_places():
    size = 600_000
    index = torch.randperm(size).repeat(2)
    result = on_device(torch.index_put, torch.zeros(size), [index], torch.arange(2.0 * size))
    assert torch.equal(result[index[:size]], torch.arange(size, 2.0 * size))


@pytest.mark.parametrize("reduce", ["sum", "prod", "mean", "amax", "amin"])
@pytest.mark.parametrize("dtype", [torch.int32, torch.bfloat16])
def test_reductions_without_self(reduce, dtype):
    x, source = small_integers(9, 20, dtype=dtype), small_integers(30, 20, dtype=dtype)
    arguments = (x, 0, torch.randint(8, (30, 20)), source, reduce)
    assert_matches_cpu(torch.scatter_reduce, *arguments, include_self=False)


@pytest.mark.parametrize(("rows", "width"), [(2, 1), (2, 16), (2_000_000, 1)])
def test_a_long_sum_into_one_place_is_accurate(rows, width):
    def total(x, index, term):
        return x.index_add_(0, index.expand(300_000), term.expand(300_000, width))[:2]

    result = on_device(total, torch.zeros(rows, width), tensor([1]), tensor(0.1))
    assert_close(result, tensor([[0.0], [30_000]]).expand(2, width))


def test_an_infinity_stays_one_in_a_long_sum():
    for width in (1, 16):
        source = torch.ones(5000, width).index_fill_(0, tensor([3]), torch.inf)
        arguments = (torch.zeros(2, width), 0, torch.arange(5000) % 2, source)
        assert_matches_cpu(torch.index_add, *arguments)


def test_a_half_sum_is_rounded_once():
    grad, indices = torch.ones(4096, 200, dtype=torch.bfloat16), torch.ones(4096).long()
    result = on_device(torch.ops.aten.embedding_dense_backward, grad, indices, 2, -1, False)
    assert result.tolist() == [[0] * 200, [4096] * 200]


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.parametrize("bad", [50, -(2**31) + 9])
def test_an_index_out_of_range_raises_and_writes_nothing(name, bad):
    arguments = (0, tensor([bad]), torch.ones(1, 2))
    base = torch.zeros(100, 2, device=DEVICE)
    bad_put = name == "index_put_"
    with pytest.raises((IndexError, RuntimeError)) as expected:
        OPERATORS[name](torch.zeros(3, 2), *arguments)
    with pytest.raises(expected.type, match=f"index -?{abs(bad - 3 * bad_put)} "):
        on_device(lambda *others: OPERATORS[name](base[4:7], *others), *arguments)
    assert not base.cpu().any()


@pytest.mark.parametrize("name", OPERATORS)
def test_an_empty_target_has_no_index_in_range(name):
    arguments = (torch.zeros(0, 2), 0, tensor([0]), torch.ones(1, 2))
    with pytest.raises((IndexError, RuntimeError)):
        on_device(OPERATORS[name], *arguments)
    assert_matches_cpu(OPERATORS[name], torch.zeros(0, 2), 0, tensor([]).long(), torch.ones(0, 2))


def test_rows_of_no_elements_are_still_counted():
    assert_matches_cpu(torch.embedding, torch.zeros(3, 0), tensor([2]))
    with pytest.raises(RuntimeError, match="index 3 is out of bounds"):
        on_device(torch.embedding, torch.zeros(3, 0), tensor([3]))


def test_the_indices_of_an_empty_target_must_broadcast():
    indices = [None, tensor([0, 1, 2]), tensor([True, True, False])]
    with pytest.raises(IndexError, match="could not be broadcast"):
        on_device(torch.ops.aten.index_put_, torch.zeros(0, 3, 3), indices, tensor(1.0))


def test_of_several_indices_the_bad_one_is_named():
    x = torch.zeros(3, 4, device=DEVICE)
    with pytest.raises(IndexError, match="index 4 is out of bounds for dimension 1 with size 4"):
        on_device(x.index_put_, (tensor([1]), tensor([4])), tensor(1.0))
    assert not x.cpu().any()


@pytest.mark.parametrize("accumulate", [False, True])
@pytest.mark.parametrize(
    "indices",
    [
        [None, tensor([[0], [-1]], dtype=torch.int32), tensor([1, 2, 0])],
        [tensor([1, 0]), None, tensor([-1, 2])],
        [None, tensor([[True, False, True, False]] * 3)],
        [tensor([False, True]), None, tensor([0, 3])],
    ],
)
def test_several_indices_and_masks_from_the_host(indices, accumulate):
    def read_and_write(x):
        x = x.transpose(-1, -2)
        values = torch.ops.aten.index(x, indices)
        return values, torch.ops.aten.index_put_(x, indices, values[:1], accumulate)

    assert_matches_cpu(read_and_write, torch.randn(2, 3, 5, 4))


def test_a_mask_of_many_blocks_with_bytes_other_than_one():
    def select(x, mask_bytes):
        mask = mask_bytes.view(torch.bool)
        found = torch.nonzero_static(mask, size=9000, fill_value=7)
        return mask.nonzero(), found, x[mask], x.T.masked_select(mask.T), x.masked_scatter(mask, x)

    x, mask_bytes = torch.randn(70, 300), torch.randint(3, (70, 300), dtype=torch.uint8) * 64
    mask_bytes[10:40] = 0
    assert_close(on_device(select, x, mask_bytes), select(x, mask_bytes.clamp(max=1)))


def test_more_dimensions_than_one_launch_takes():
    def calls(x, index):
        x = x.permute(*reversed(range(x.dim())))
        written = x.scatter_add(3, index, x), x.scatter_reduce(3, index, x, "mean")
        return x.gather(3, index), x.flip(0, 2, 4, 6, 8, 10), x.triu(), *written

    assert_matches_cpu(calls, small_integers(*[2] * 11), torch.randint(2, [2] * 11))


def test_offsets_past_32_bits():
    # Only the pages that are written take up memory.
    try:
        x = torch.empty(3, 2**30 + 8, dtype=torch.uint8, device=DEVICE)[:, -2:]
    except torch.OutOfMemoryError:
        pytest.skip("the device has no room for a tensor of 3 GiB")
    rows, columns = tensor([2, 1, 0, 0, 1, 2]), tensor([0, 0, 0, 1, 1, 1])
    with nothing_staged():
        x[rows, columns] = torch.arange(6, dtype=torch.uint8, device=DEVICE)
        results = x[tensor([2])], x.flip(0), x.triu(-1)
    assert [each.tolist() for each in results] == [
        [[0, 5]],
        [[0, 5], [1, 4], [2, 3]],
        [[2, 3], [1, 4], [0, 5]],
    ]


@pytest.mark.parametrize("name", OPERATORS)
def test_a_few_rows_cost_no_more_memory_than_those_rows(name):
    x = torch.zeros(1024, 1024, dtype=torch.bfloat16, device=DEVICE).T
    module.reset_peak_memory_stats()
    before = module.memory_allocated()
    on_device(lambda *a: OPERATORS[name](x, 0, *a)[0], tensor([5, 9, 5]), x.new_ones(3, 1024))
    assert module.max_memory_allocated() - before < x.nbytes / 4


@pytest.mark.parametrize(
    "call",
    [
        lambda x, i: x.index_fill(0, i, 1e9),
        lambda x, i: x.scatter(0, i, 1e9),
        lambda x, i: x.float().index_add(0, i, x[:1].float(), alpha=1e60),
    ],
)
def test_a_number_that_does_not_fit_is_refused(call):
    for device in ("cpu", DEVICE):
        with pytest.raises(RuntimeError, match="overflow"):
            call(torch.ones(3, dtype=torch.float16, device=device), tensor([1], device=device))


@pytest.mark.parametrize("mode", ["sum", "mean", "max", "weighted"])
def test_bags_of_every_size(mode):
    def bags(table, weights, indices, offsets):
        inputs = [table.requires_grad_(), weights.requires_grad_()][: 1 + (mode == "weighted")]
        how = {"per_sample_weights": weights, "mode": "sum"} if inputs[1:] else {"mode": mode}
        result = F.embedding_bag(indices, table, offsets, padding_idx=3, **how)
        return result, *torch.autograd.grad(result, inputs, result.detach().sign())

    sizes = torch.cat([torch.randint(30, (40,)), tensor([0, 5000, 1, 0])])
    indices, offsets = torch.randint(50, (int(sizes.sum()),)).int(), (sizes.cumsum(0) - sizes).int()
    table, weights = small_integers(150, 50).T, small_integers(len(indices))
    actual = on_device(bags, table, weights, indices, offsets)
    expected = bags(table.double().contiguous(), weights.double(), indices, offsets)
    assert_close(actual, [each.float() for each in expected])


@pytest.mark.parametrize(
    ("indices", "offsets", "message"),
    [
        ([0, 7], [0], "index 7 is out of range"),
        ([0, 1], [1], r"offsets\[0\] is 1"),
        ([0, 1], [0, 2**40], r"offsets\[1\] is 1099511627776"),
        ([0, 1], [0, -9], r"offsets\[1\] is -9"),
    ],
)
def test_a_bad_bag_is_named(indices, offsets, message):
    with pytest.raises(RuntimeError, match=message):
        on_device(F.embedding_bag, tensor(indices), torch.ones(3, 2), tensor(offsets))


def test_shapes_past_one_run():
    def calls(x, repeats):
        folded = torch.ops.aten.unfold_backward(x.unfold(1, 70, 3), x.shape, 1, 70, 3)
        moved = x.flip(1), x.T.flip(1), x.roll((1, -4100), (0, 1)), x.T.roll(5)
        joined = torch.cat([x.T, repeats.new_empty(0), repeats.view(-1, 3)])
        return (
            folded,
            *moved,
            joined,
            x.tril(4097),
            x.T.triu(-9),
            repeats.repeat_interleave(repeats),
        )

    repeats = torch.randint(4, (9000,)).index_fill_(0, torch.arange(100, 6000), 0)
    assert_matches_cpu(calls, small_integers(3, 5000), repeats)


@pytest.mark.parametrize(("repeats", "size"), [([2, -1], None), ([2, 1], 2), ([2, 1], 4)])
def test_bad_repeats_are_refused(repeats, size):
    with pytest.raises(RuntimeError, match="repeats"):
        on_device(torch.repeat_interleave, tensor(repeats), output_size=size)


def made_on_device(factory, *arguments, **options):
    return on_device(lambda: factory(*arguments, device=DEVICE, **options))


def test_a_range_of_large_integers_is_exact():
    arguments = (2**62 + 1, 2**62 - 30_000, -3)
    assert made_on_device(torch.arange, *arguments).tolist() == list(range(*arguments))


@pytest.mark.parametrize(
    "arguments",
    [(-1000.05, 1000, 0.1), (0.3, 5e5, 0.1), (-3e38, 3e38, 1e35), (1e-37, 1e-33, 1.1e-37)],
)
def test_a_float32_range_is_as_right_as_float64_rounded(arguments):
    expected = torch.arange(*arguments, dtype=torch.float64).float()
    # The kernel computes with pairs of floats, about 48 bits, whose rounding shows where the start
    # and the steps cancel.
    atol = abs(arguments[0]) * 2**-46
    assert_close(made_on_device(torch.arange, *arguments), expected, rtol=2**-23, atol=atol)


def test_the_ends_of_a_linspace_are_exact():
    result = made_on_device(torch.linspace, 1e-30, 1e20, 10_001)
    assert result[[0, -1]].tolist() == tensor([1e-30, 1e20]).tolist()


@pytest.mark.parametrize("base", [10, 1.7])
def test_a_logspace_is_accurate_at_large_exponents(base):
    expected = torch.logspace(-30, 35, 5000, base, dtype=torch.float64).float()
    assert_close(made_on_device(torch.logspace, -30, 35, 5000, base), expected, rtol=1e-6, atol=0)
