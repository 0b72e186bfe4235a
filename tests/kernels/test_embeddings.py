"""Embeddings and bags give the CPU's values, in memory proportional to the rows used."""

import pytest
import torch
import torch.nn.functional as F
from parity import assert_matches_cpu, on_device, temporaries
from torch.testing import assert_close

MODES = ["sum", "mean", "max", "weighted"]


def bag(table, indices, offsets, weights, mode, **options):
    """The bags and their gradients."""
    inputs = [table.detach().requires_grad_()]
    if mode == "weighted":
        inputs.append(weights.detach().requires_grad_())
        mode, options = "sum", {**options, "per_sample_weights": inputs[1]}
    result = F.embedding_bag(indices, inputs[0], offsets, mode=mode, **options)
    upstream = torch.arange(result.numel()).remainder(5).view(result.shape).to(result)
    return result, *torch.autograd.grad(result, inputs, upstream)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("rows", [50, 20_000])
@pytest.mark.parametrize("dtype", [torch.float64, torch.float16, torch.bfloat16])
def test_bags_of_every_size(dtype, rows, mode):
    sizes = torch.cat([torch.randint(30, (300,)), torch.tensor([0, 9000, 1, 0])])
    indices = torch.randint(rows, (int(sizes.sum()),))
    # Small integers add up exactly, and tie for the maximum.
    table, weights = torch.randint(-9, 9, (40, rows)).T, torch.randint(-2, 3, indices.shape)

    bags = (indices, sizes.cumsum(0) - sizes)
    expected = bag(table.double().contiguous(), *bags, weights.double(), mode, padding_idx=3)
    actual = on_device(bag, table.to(dtype), *bags, weights.to(dtype), mode, padding_idx=3)
    assert_close(actual, [each.to(dtype) for each in expected])


def test_a_nan_is_the_maximum_only_of_a_bag_that_it_leads():
    table = torch.tensor([[torch.nan, 1], [2, torch.nan], [-torch.inf, -torch.inf]])
    indices = torch.tensor([[0, 1, 2], [2, 1, 0], [2, 2, 2]])
    assert_matches_cpu(bag, table, indices, None, None, "max")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("indices", "offsets", "width", "is_last"),
    [
        ([], [0, 0], 3, False),
        ([], [0], 3, True),
        ([1, 0], [0, 1, 2], 3, True),
        ([1], [0], 0, False),
    ],
)
def test_bags_with_nothing_in_them(indices, offsets, width, is_last, mode):
    indices = torch.tensor(indices, dtype=torch.int64)
    arguments = (torch.ones(2, width), indices, torch.tensor(offsets), torch.ones(len(indices)))
    result, by_table, *_ = on_device(bag, *arguments, mode, include_last_offset=is_last)
    assert result.shape == (len(offsets) - is_last, width)
    assert result.sum() == len(indices) * width
    assert by_table.sum() == (10 if len(indices) and width else 0)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("of_indices", "of_offsets"),
    [(torch.uint8, torch.int64), (torch.int16, torch.int32), (torch.int32, torch.uint8)],
)
def test_narrow_indices_and_offsets_promote_each_other(of_indices, of_offsets, mode):
    indices, offsets = torch.tensor([200, 0, 255, 200]), torch.tensor([0, 1])
    table, weights = torch.randn(300, 2), torch.randn(4)
    actual = on_device(bag, table, indices.to(of_indices), offsets.to(of_offsets), weights, mode)
    assert_close(actual, bag(table, indices, offsets, weights, mode))


@pytest.mark.parametrize(
    ("indices", "offsets", "message"),
    [
        ([0, 7], [0], r"index 7 .*\[0, 3\)"),
        ([0, 1], [1], r"offsets\[0\] is 1"),
        ([0, 1], [0, 5], r"length 2.*offsets\[1\] is 5"),
    ],
)
def test_a_bags_error_names_the_value_and_its_bound(indices, offsets, message):
    arguments = (torch.tensor(indices), torch.ones(3, 2), torch.tensor(offsets))
    with pytest.raises(RuntimeError, match=message):
        on_device(F.embedding_bag, *arguments)


@pytest.mark.parametrize("mode", MODES)
def test_bags_hold_no_row_for_each_index(mode):
    count, width = 40_000, 256
    arguments = (
        torch.randn(100, width),
        torch.randint(100, (count,)),
        torch.tensor([0, 5, 30_000]),
    )
    assert temporaries(bag, *arguments, torch.rand(count), mode) < count * width * 4 / 5


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_bags_widen_a_block_of_rows_at_a_time(dtype):
    table, indices = torch.ones(20_000, 256, dtype=dtype), torch.randperm(20_000).view(100, -1)
    assert temporaries(F.embedding_bag, indices, table) < table.nbytes / 2


def lookup(table, indices, **options):
    table = table.requires_grad_()
    result = F.embedding(indices, table, **options)
    return result, table, *torch.autograd.grad(result, table, result.detach())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("options", [{"padding_idx": 1}, {"scale_grad_by_freq": True}])
def test_the_gradient_of_a_lookup(options, dtype):
    indices = torch.tensor([[1, 4, 4], [0, 1, 7]], dtype=torch.int32).T
    assert_matches_cpu(lookup, torch.randn(9, 5).to(dtype), indices, **options)


def test_a_half_gradient_of_a_frequent_row_is_rounded_once():
    arguments = (torch.ones(2, 3, dtype=torch.bfloat16), torch.zeros(4096, dtype=torch.int64))
    assert on_device(lookup, *arguments)[2].tolist() == [[4096] * 3, [0] * 3]


@pytest.mark.parametrize("norm_type", [1.0, 2.0, torch.inf])
def test_renorm_changes_only_the_long_rows_that_are_named(norm_type):
    table, indices = torch.randn(64, 6000).T, torch.randint(-6000, 6000, (9000,))
    table[::3] /= 100
    assert_matches_cpu(torch.embedding_renorm_, table, indices, 1.5, norm_type)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(
    "call",
    [
        lambda table, indices: lookup(table, indices, max_norm=1.0),
        *(lambda table, i, mode=mode: bag(table, i, None, i.to(table), mode) for mode in MODES),
    ],
)
def test_a_large_half_table_is_not_widened_for_a_few_rows(call, dtype):
    table = torch.ones(4096, 256, dtype=dtype, device="npy")
    indices = torch.tensor([[3, 4000], [7, 3]], device="npy")
    assert temporaries(call, table, indices) < table.nbytes / 10
    # The runtime's own widening would show as a cast on the host, and not in NumPy's memory.
    with torch.profiler.profile(record_shapes=True) as profile:
        call(table, indices)
    copies = [event for event in profile.events() if event.name == "aten::copy_"]
    assert not [event for event in copies if list(table.shape) in event.input_shapes]
