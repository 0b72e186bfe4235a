"""Pooling, padding, resizing and grid sampling: past one item, in both layouts, at the edges."""

import itertools

import pytest
import torch
import torch.nn.functional as F
from parity import assert_matches_cpu, on_device
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves

INF, NAN = torch.inf, torch.nan


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def with_gradients(function):
    def run(*arguments):
        arguments = [x.detach().requires_grad_() for x in arguments]
        results = tree_leaves(function(*arguments))
        upstream = torch.arange(results[0].numel()).cos().view(results[0].shape).to(results[0])
        return [*results, *torch.autograd.grad(results[0], arguments, upstream)]

    return run


def fractional(x):
    samples = torch.linspace(0.1, 0.9, 2 * len(x) * x.size(1)).view(len(x), -1, 2).to(x)
    return F.fractional_max_pool2d(x, (3, 2), None, (0.7, 0.6), True, samples)


def unpooled(x):
    return F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2)


OF_IMAGES = {
    "max": lambda x: F.max_pool2d(x, (5, 3), (2, 1), 1, 2, True, True),
    "adaptive max": lambda x: F.adaptive_max_pool2d(x, (31, 3), True),
    "fractional": fractional,
    "unpool": unpooled,
    "average": lambda x: F.avg_pool2d(x, (5, 3), (2, 4), 1, True, False),
    "average with a divisor": lambda x: F.avg_pool2d(x, 3, 2, 1, divisor_override=-5),
    "adaptive average": lambda x: F.adaptive_avg_pool2d(x, (31, 2)),
    "nearest": lambda x: F.interpolate(x, scale_factor=(2, 0.7)),
    "bilinear": lambda x: F.interpolate(x, scale_factor=(0.3, 1.7), mode="bilinear"),
    "bicubic": lambda x: F.interpolate(x, (41, 17), mode="bicubic"),
    "antialiased": lambda x: F.interpolate(x, (41, 3), mode="bicubic", antialias=True),
    "reflect": lambda x: F.pad(x, (4, -3, 2, 5), "reflect"),
    "replicate": lambda x: F.pad(x, (-2, 7, 1, 0), "replicate"),
}


@pytest.mark.parametrize("name", OF_IMAGES)
def test_long_rows_and_many_channels(name):
    for x in (
        torch.randn(2, 2, 13, 4500),
        channels_last(torch.randn(2, 4100, 9, 6)),
        channels_last(torch.randn(2, 3, 50, 60)),
    ):
        assert_matches_cpu(with_gradients(OF_IMAGES[name]), x.double())


@pytest.mark.parametrize("name", ["max", "average", "bilinear", "reflect"])
def test_half_types_are_rounded_once(name):
    def in_single_precision(x):
        return tree_leaves(OF_IMAGES[name](x.float()))[0].bfloat16()

    x = torch.randn(2, 3, 20, 21).bfloat16()
    actual, expected = (
        on_device(with_gradients(OF_IMAGES[name]), x),
        with_gradients(in_single_precision)(x),
    )
    assert_close([actual[0], actual[-1]], expected, rtol=2**-7, atol=1e-6)


def test_a_result_that_is_a_view():
    def pool(x, memory):
        torch.ops.aten.avg_pool2d.out(x[..., ::2], [2, 2], out=memory[..., 1::2].mT)
        return memory

    x = torch.randn(2, 3, 8, 20)
    expected = torch.zeros(2, 3, 5, 8)
    expected[..., 1::2] = F.avg_pool2d(x[..., ::2], 2).mT
    assert_close(on_device(pool, x, torch.zeros(2, 3, 5, 8)), expected)


@pytest.mark.parametrize("kinds", [2, 4, 6])
def test_max_pooling_keeps_the_first_maximum_or_the_last_nan(kinds):
    x = torch.tensor([-0.0, 0.0, -INF, -1.0, INF, NAN])[torch.randint(kinds, (2, 300))]
    actual, expected = assert_matches_cpu(F.max_pool1d, x, 7, 2, 3, return_indices=True)
    assert torch.equal(actual[0].signbit(), expected[0].signbit())


def test_pooling_of_large_integers():
    x = 2**58 * torch.randint(-1, 2, (2, 8, 8)) + torch.randint(9, (2, 8, 8))
    assert_matches_cpu(F.max_pool2d, x, 3, return_indices=True)
    assert_matches_cpu(F.avg_pool2d, x, 3, 2, 1, count_include_pad=False)


def test_a_window_that_steps_over_the_input_has_no_gradient():
    pool = with_gradients(lambda x: F.max_pool2d(x, 2, 1, 1, 2))
    assert_close(
        on_device(pool, torch.ones(1, 1, 1)), [torch.full((1, 1, 1), -INF), torch.zeros(1, 1, 1)]
    )


@pytest.mark.parametrize("index", [-1, 4, 2**40])
def test_unpooling_to_a_bad_index_is_a_fault(index):
    with pytest.raises(RuntimeError, match=f"invalid max index: {index}"):
        on_device(F.max_unpool2d, torch.ones(1, 1, 1), torch.tensor([[[index]]]), 2)


def test_a_long_average_keeps_small_terms():
    x = 1000 + torch.rand(1, 1, 2**21)
    exact = F.adaptive_avg_pool1d(x.double(), 2).float()
    assert_close(on_device(F.adaptive_avg_pool1d, x, 2), exact)


def test_fractional_pooling_places_windows_in_the_tensors_precision():
    assert_matches_cpu(fractional, torch.randn(2, 8, 90, 70).bfloat16())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
def test_nearest_pixels_are_the_cpus_in_each_of_its_kernels(mode, dtype):
    for old, new in itertools.product((2, 6, 14, 26), (23, 41, 46, 47, 74, 82, 123, 141, 166)):
        row = torch.arange(old, dtype=dtype)
        image = row.expand(1, 4, 2, old)
        for x in row[None, None], image.contiguous(), channels_last(image):
            size = (*x.shape[2:-1], new)
            assert_matches_cpu(with_gradients(lambda x, s=size: F.interpolate(x, s, mode=mode)), x)


@pytest.mark.parametrize("scale", [1e-30, 0.4, 1e30])
def test_a_scale_that_does_not_fit_the_sizes_has_a_matching_gradient(scale):
    for operator in torch.ops.aten.upsample_bicubic2d, torch.ops.aten._upsample_bilinear2d_aa:
        x = torch.randn(1, 1, 5, 6).double()
        result, gradient = on_device(
            with_gradients(lambda x, f=operator: f(x, [7, 9], False, scale, scale)), x
        )
        upstream = torch.arange(63).cos().view(result.shape)
        assert_close((result * upstream).sum(), (gradient * x).sum())


@pytest.mark.parametrize("rank", [2, 3])
def test_sampling_many_points_of_many_channels(rank):
    x, grid = (
        torch.randn(2, 19, *[5] * rank).double(),
        torch.randn(2, *[1] * (rank - 2), 20, 23, rank).double(),
    )
    for mode, padding in itertools.product(
        ["bilinear", "nearest", "bicubic"][: 5 - rank], ["zeros", "border", "reflection"]
    ):
        sample = with_gradients(
            lambda *args, options=(mode, padding, False): F.grid_sample(*args, *options)
        )
        assert_matches_cpu(sample, channels_last(x), grid)


@pytest.mark.parametrize("rank", [2, 3])
def test_points_halfway_between_pixels_round_as_on_the_cpu(rank):
    for size in range(3, 30):
        points = torch.arange(-2 * size, 2 * size) / size
        grid = points.view(*[1] * rank, -1, 1).repeat(*[1] * (rank + 1), rank)
        assert_matches_cpu(
            F.grid_sample, torch.randn(1, 1, *[size] * rank), grid, "nearest", "reflection", False
        )


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("rank", [2, 3])
def test_sampling_at_points_that_are_not_finite(rank, padding):
    grid = torch.rand(*[1] * rank, 3, rank)
    grid[..., 0] = torch.tensor([NAN, INF, -INF])
    assert_matches_cpu(
        F.grid_sample, torch.randn(1, 2, *[4] * rank), grid, "bilinear", padding, False
    )


@pytest.mark.parametrize("mode", ["reflect", "replicate"])
@pytest.mark.parametrize("padding", [(4, -3), (-5, 3), (3, -5), (4, 4)])
def test_padding_that_repeats_what_it_crops(padding, mode):
    assert_matches_cpu(with_gradients(lambda x: F.pad(x, padding, mode)), torch.randn(2, 5))
