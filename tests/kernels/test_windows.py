"""Convolution, pooling, padding and resizing: past one block, in little memory, at the edges."""

import itertools

import pytest
import torch
import torch.nn.functional as F
from parity import assert_matches_cpu, on_device, temporaries
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves

aten = torch.ops.aten
INF, NAN = float("inf"), float("nan")


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def with_gradients(function):
    def run(*arguments):
        arguments = [x.detach().requires_grad_() for x in arguments]
        results = tree_leaves(function(*arguments))
        upstream = torch.arange(results[0].numel()).cos().view(results[0].shape).to(results[0])
        return [*results, *torch.autograd.grad(results[0], arguments, upstream)]

    return run


def fractional(x, kernel, size):
    samples = torch.linspace(0.1, 0.9, 2 * len(x) * x.size(1)).view(len(x), -1, 2).to(x)
    return F.fractional_max_pool2d(x, kernel, size, None, True, samples)


LARGE_WINDOWS = {
    "max_pool1d": (lambda x: F.max_pool1d(x, 1000, 1, return_indices=True), (1, 1, 20000)),
    "max_pool2d": (lambda x: F.max_pool2d(x, 21, 1, 10, return_indices=True), (1, 1, 150, 150)),
    "max_pool3d": (lambda x: F.max_pool3d(x, 9, 1, return_indices=True), (1, 1, 30, 30, 30)),
    "avg_pool1d": (lambda x: F.avg_pool1d(x, 999, 1, 400), (1, 1, 10000)),
    "adaptive_max": (lambda x: F.adaptive_max_pool2d(x, (1000, 3), True), (1, 1, 3, 3000)),
    "adaptive_avg": (lambda x: F.adaptive_avg_pool2d(x, (2000, 3)), (1, 1, 3, 3000)),
    "fractional": (lambda x: fractional(x, 20, 100), (1, 1, 128, 128)),
    "conv1d": (F.conv1d, (1, 2, 10000), (2, 2, 500)),
    "conv2d_of_one_row": (F.conv2d, (1, 1, 1, 20000), (1, 1, 1, 500)),
    "conv_transpose1d": (
        lambda x, w: F.conv_transpose1d(x, w, stride=2),
        (1, 2, 10000),
        (2, 1, 600),
    ),
    "conv3d": (F.conv3d, (1, 4, 5, 100, 100), (2, 4, 5, 5, 5)),
    "nearest": (lambda x: F.interpolate(x, (2, 3000)), (1, 1, 3000, 2)),
    "bilinear": (lambda x: F.interpolate(x, (2, 3000), mode="bilinear"), (1, 1, 3000, 2)),
    "linear": (lambda x: F.interpolate(x, scale_factor=1.5, mode="linear"), (1, 1, 400000)),
    "antialiased": (
        lambda x: F.interpolate(x, (1, 1000), mode="bicubic", antialias=True),
        (1, 1, 1, 400000),
    ),
    "grid_sample": (
        lambda x, grid: F.grid_sample(x, grid, "bicubic", "reflection", False),
        (1, 1, 20, 20),
        (1, 300, 300, 2),
    ),
}


@pytest.mark.parametrize("name", LARGE_WINDOWS)
def test_large_windows_and_long_signals_need_little_memory(name):
    function, *shapes = LARGE_WINDOWS[name]
    assert temporaries(with_gradients(function), *map(torch.randn, shapes)) < 20e6


@pytest.mark.parametrize("name", LARGE_WINDOWS)
def test_large_windows_and_long_signals_give_the_cpus_values(name):
    function, *shapes = LARGE_WINDOWS[name]
    assert_matches_cpu(with_gradients(function), *(torch.randn(s).double() for s in shapes))


OF_IMAGES = {
    "max_pool": lambda x: F.max_pool2d(x, (5, 3), (2, 1), 1, 2, True, True),
    "avg_pool": lambda x: F.avg_pool2d(x, (5, 3), (2, 3), 1, True, False),
    "avg_pool_of_tiles": lambda x: F.avg_pool2d(x, (25, 3)),
    "adaptive_max": lambda x: F.adaptive_max_pool2d(x, (311, 7), True),
    "adaptive_avg": lambda x: F.adaptive_avg_pool2d(x, (311, 7)),
    "adaptive_max_of_few": lambda x: F.adaptive_max_pool2d(x, (3, 7), True),
    "adaptive_avg_of_few": lambda x: F.adaptive_avg_pool2d(x, (3, 7)),
    "nearest": lambda x: F.interpolate(x, scale_factor=(2, 0.7)),
    "bicubic": lambda x: F.interpolate(x, (411, 177), mode="bicubic"),
    "depthwise": lambda x: F.conv2d(x, x[0, :, None, :3, :4], padding=(1, 5), groups=4),
}


@pytest.mark.parametrize("layout", [torch.Tensor.contiguous, channels_last])
@pytest.mark.parametrize("name", OF_IMAGES)
def test_an_image_larger_than_a_block(name, layout):
    assert_matches_cpu(
        with_gradients(OF_IMAGES[name]), layout(torch.randn(1, 4, 500, 300).double())
    )


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("kinds", [2, 4, 6])
def test_long_max_pooling_keeps_the_first_maximum_or_the_last_nan(kinds, dtype):
    x = torch.tensor([-0.0, 0.0, -INF, -1.0, INF, NAN], dtype=dtype)[torch.randint(kinds, (2, 300))]
    actual, expected = assert_matches_cpu(F.max_pool1d, x, 37, 2, 9, return_indices=True)
    assert torch.equal(actual[0].signbit(), expected[0].signbit())


def test_max_pooling_tells_large_integers_apart():
    assert_matches_cpu(F.max_pool2d, 2**62 + torch.randint(9, (2, 8, 8)), 3, return_indices=True)


def test_max_pooling_takes_the_least_integer():
    x = torch.tensor([[[5, -(2**31), -(2**31), -(2**31), -(2**31), -7]]], dtype=torch.int32)
    assert_matches_cpu(F.max_pool2d, x, (1, 2), return_indices=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_half_maximum_sums_its_gradient_in_single_precision(dtype):
    x = torch.zeros(1, 1, 41, 41, dtype=dtype)
    x[..., 20, 20] = 1
    pool = with_gradients(lambda x: F.max_pool2d(x, 21, 1))
    upstream = torch.arange(21 * 21).cos().to(dtype)
    assert_close(on_device(pool, x)[1], x * upstream.float().sum().to(dtype))


def test_a_long_average_keeps_small_terms_after_an_infinity():
    x = torch.ones(1, 200)
    x[0, 3], x[0, 50] = INF, 1e30
    assert_matches_cpu(F.avg_pool1d, x, 40, 1)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_fractional_pooling_places_windows_in_the_tensors_precision(dtype):
    assert_matches_cpu(fractional, torch.randn(2, 8, 90, 70).to(dtype), 2, (61, 47))


def test_the_nearest_pixel_of_a_borderline_coordinate():
    result = on_device(F.interpolate, torch.tensor([[[0.0, 1.0]]]), 41, mode="nearest-exact")
    assert result[0, 0, 20] == 1


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
def test_nearest_pixels_are_the_cpus_in_each_of_its_kernels(mode, dtype):
    for old, new in itertools.product((2, 6, 14, 26), (23, 41, 46, 47, 74, 82, 123, 141, 166)):
        row = torch.arange(old, dtype=dtype)
        image = row.expand(1, 4, 2, old)
        for x in row[None, None], image.contiguous(), channels_last(image):
            size = (*x.shape[2:-1], new)
            assert_matches_cpu(with_gradients(lambda x, s=size: F.interpolate(x, s, mode=mode)), x)


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "linear"])
def test_resizing_past_the_integers_of_float32(mode):
    resize = with_gradients(lambda x: F.interpolate(x, 2**24 + 5003, mode=mode))
    assert_matches_cpu(resize, torch.randn(1, 1, 2**24 + 1001))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("rank", [2, 3])
def test_points_halfway_between_pixels_round_as_on_the_cpu(rank, dtype):
    for size in range(3, 30):
        points = torch.arange(-2 * size, 2 * size, dtype=dtype) / size
        grid = points.view(*[1] * rank, -1, 1).repeat(*[1] * (rank + 1), rank)
        x = torch.randn(1, 1, *[size] * rank, dtype=dtype)
        assert_matches_cpu(F.grid_sample, x, grid, "nearest", "reflection", False)


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("rank", [2, 3])
def test_sampling_at_points_that_are_not_finite(rank, padding):
    grid = torch.rand(*[1] * rank, 3, rank)
    grid[..., 0] = torch.tensor([NAN, INF, -INF])
    x = torch.randn(1, 2, *[4] * rank)
    assert_matches_cpu(F.grid_sample, x, grid, "bilinear", padding, False)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_points_are_not_rounded_on_their_way_to_pixels(dtype):
    # The CPU rounds the coordinates to the half type, and its results are then off by tenths.
    x, grid = torch.randn(1, 2, 60, 60).to(dtype), torch.rand(1, 20, 20, 2).to(dtype)
    exact = F.grid_sample(x.double(), grid.double(), align_corners=False)
    assert_close(on_device(F.grid_sample, x, grid, align_corners=False), exact.to(dtype))


def test_sampling_a_few_points_does_not_copy_the_image():
    x, grid = torch.randn(1, 16, 256, 256), torch.rand(1, 1, 10, 2)
    assert temporaries(F.grid_sample, x, grid, align_corners=False) < x.nbytes / 10


@pytest.mark.parametrize("mode", ["reflect", "replicate"])
@pytest.mark.parametrize("padding", [(4, -3), (-5, 3), (4, 4)])
def test_padding_that_repeats_what_it_crops(padding, mode):
    assert_matches_cpu(with_gradients(lambda x: F.pad(x, padding, mode)), torch.randn(2, 5))


def test_shuffles_take_64_dimensions():
    x = torch.randn(2, 4, 2, 2)
    assert_matches_cpu(F.pixel_shuffle, x[(None,) * 60], 2)
    assert_matches_cpu(F.pixel_unshuffle, x[(None,) * 60], 2)
    assert_matches_cpu(F.channel_shuffle, x[(..., *[None] * 60)], 2)


@pytest.mark.parametrize("convolve", [F.conv2d, F.conv_transpose2d])
@pytest.mark.parametrize(("size", "stride"), [((7, 6), 1), ((70, 45), (3, 2))])
def test_depthwise_convolution_of_short_or_strided_rows(size, stride, convolve):
    x, weight = torch.randn(2, 96, *size).double(), torch.randn(96, 1, 3, 4).double()
    options = {"stride": stride, "padding": (1, 2), "dilation": (2, 1), "groups": 96}
    assert_matches_cpu(with_gradients(lambda *args: convolve(*args, **options)), x, weight)


def test_a_transposed_convolution_may_be_empty():
    convolve = with_gradients(lambda x, weight: F.conv_transpose2d(x, weight, padding=2))
    result, *gradients = on_device(convolve, torch.randn(2, 2, 1, 5), torch.randn(2, 3, 4, 4))
    assert result.shape == (2, 3, 0, 4)
    assert_close(gradients, [torch.zeros(2, 2, 1, 5), torch.zeros(2, 3, 4, 4)])


@pytest.mark.parametrize(
    ("operator", "x", "weight", "padding"),
    [
        (aten._slow_conv2d_forward, (1, 2, 4, 4), (4, 8), [1, 1]),
        (aten.slow_conv3d_forward, (1, 4, 4, 4, 4), (4, 2, 2, 2, 2), [1, 1, 1]),
        (aten.slow_conv_dilated2d, (1, 2, 0, 4), (4, 2, 2, 2), [1, 1]),
        (aten.slow_conv_dilated2d, (1, 2, 5, 4), (4, 2, 2, 2), [-1, 1]),
    ],
)
def test_what_only_the_cpus_own_convolutions_take(operator, x, weight, padding):
    rank = len(padding)
    options = [2] * rank, torch.randn(4), [1] * rank, padding
    assert_matches_cpu(operator, torch.randn(x), torch.randn(weight), *options)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: aten.reflection_pad2d_backward(x[0], x, [0] * 4),
        lambda x: aten.replication_pad2d_backward(x[0], x, [0] * 4),
        lambda x: aten._slow_conv2d_forward(x, x, [2, 2], x.sum(), [1, 1], [0, 0]),
        lambda x: aten.grid_sampler_2d(x, x.sum(), 0, 0, False),
    ],
)
def test_a_missing_dimension_is_an_index_error(call):
    with pytest.raises(IndexError, match="needs at least"):
        on_device(call, torch.ones(1, 1, 2, 2))
