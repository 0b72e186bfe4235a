"""The neural-network kernels, on what PyTorch's operator database does not try."""

import copy
import itertools

import pytest
import torch
import torch.nn.functional as F
import torch_npy  # noqa: F401
from torch import nn
from torch._subclasses import FakeTensorMode
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten
INF, NAN = float("inf"), float("nan")


@pytest.fixture(autouse=True)
def native_only():
    with torch.npy.fallback("error"):
        yield


def rand(*shape):
    return torch.randn(shape, dtype=torch.float64)


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def run(function, arguments, device, backward):
    """Return the results and, for a fixed upstream gradient, every argument's gradient."""
    arguments = [x.to(device, copy=True) for x in arguments]
    inputs = [x.requires_grad_() for x in arguments if backward and x.is_floating_point()]
    results = [x for x in tree_leaves(function(*arguments)) if x is not None]
    if not backward:
        return results
    first = results[0]
    upstream = torch.arange(first.numel()).cos().view(first.shape).to(device, first.dtype)
    return [*results, *torch.autograd.grad(first, inputs, upstream)]


def assert_matches_cpu(function, *arguments, backward=True, **options):
    actual = run(function, arguments, "npy", backward)
    expected = run(function, arguments, "cpu", backward)
    assert_close(actual, expected, check_device=False, equal_nan=True, **options)


IMAGE_OPERATORS = {
    "avg_pool": lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=False),
    "max_pool": lambda x: F.max_pool2d(x, 3, 2, 1, return_indices=True),
    "adaptive_avg_pool": lambda x: F.adaptive_avg_pool2d(x, (4, 9)),
    "adaptive_max_pool": lambda x: F.adaptive_max_pool2d(x, (4, 9)),
    "batch_norm": lambda x: F.batch_norm(x, None, None, training=True),
    "group_norm": lambda x: F.group_norm(x, 2),
    "layer_norm": lambda x: F.layer_norm(x, [6]),
    "softmax": lambda x: F.softmax(x, 1),
    "reflect": lambda x: F.pad(x, (2, -1, 3, 1), "reflect"),
    "replicate": lambda x: F.pad(x, (2, -1, 3, 1), "replicate"),
    "pixel_shuffle": lambda x: F.pixel_shuffle(x, 2),
    "pixel_unshuffle": lambda x: F.pixel_unshuffle(x, 2),
    "channel_shuffle": lambda x: F.channel_shuffle(x, 2),
    "nearest": lambda x: F.interpolate(x, scale_factor=2.1),
    "bilinear": lambda x: F.interpolate(x, scale_factor=1.7, mode="bilinear"),
    "lanczos": lambda x: F.interpolate(x, (5, 9), mode="lanczos", antialias=True),
    "unfold": lambda x: F.unfold(x, 2, padding=1),
}


@pytest.mark.parametrize("name", IMAGE_OPERATORS)
def test_channels_last_input_gives_the_cpus_values(name):
    assert_matches_cpu(IMAGE_OPERATORS[name], channels_last(rand(2, 8, 8, 6)))


@pytest.mark.parametrize("name", IMAGE_OPERATORS)
def test_channels_last_input_gives_the_cpus_strides(name):
    x = channels_last(rand(2, 8, 8, 6))
    # Autograd makes group norm's operands contiguous for every device but the CPU.
    assert_matches_cpu(IMAGE_OPERATORS[name], x, backward=name != "group_norm", check_stride=True)


@pytest.mark.parametrize("name", IMAGE_OPERATORS)
def test_an_empty_batch(name):
    # The CPU is no reference here: its pixel_unshuffle leaves an empty batch's shape unchanged.
    result, *_, gradient = run(IMAGE_OPERATORS[name], [rand(0, 8, 8, 6)], "npy", backward=True)
    (sample, *_) = run(IMAGE_OPERATORS[name], [rand(1, 8, 8, 6)], "cpu", backward=False)
    assert result.shape == (0, *sample.shape[1:])
    assert gradient.shape == (0, 8, 8, 6)


def test_convolution_has_the_strides_that_compiled_graphs_assume():
    def strides():
        x, weight = (
            channels_last(torch.ones(4, 4, size, size, device="npy")).requires_grad_()
            for size in (6, 3)
        )
        result = F.conv2d(x, weight)
        gradients = torch.autograd.grad(result, (x, weight), torch.ones_like(result))
        return [tensor.stride() for tensor in (result, *gradients)]

    with FakeTensorMode():
        predicted = strides()
    assert strides() == predicted


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("shape", [(2, 8, 130, 130), (9, 8, 50, 50), (1, 8, 20, 20, 20)])
def test_convolution_too_large_to_unfold_at_once(shape, transposed):
    rank = len(shape) - 2
    options = ([1] * rank, [1] * rank, [1] * rank, transposed, [0] * rank, 2)
    assert_matches_cpu(
        lambda x, weight: torch.convolution(x, weight, None, *options),
        rand(*shape),
        rand(8, 4, *[3] * rank),
    )


@pytest.mark.parametrize(("kernel", "stride", "groups"), [(1, 1, 1), (1, 2, 2), (3, 2, 4)])
def test_pointwise_and_depthwise_convolution_of_channels_last_input(kernel, stride, groups):
    assert_matches_cpu(
        lambda x, weight, bias: F.conv2d(x, weight, bias, stride, groups=groups),
        channels_last(rand(3, 4, 7, 6)),
        rand(4, 4 // groups, kernel, kernel),
        rand(4),
    )


@pytest.mark.parametrize(
    ("operator", "rank"),
    [
        (aten.thnn_conv2d, 2),
        (aten.slow_conv3d, 3),
        (aten.slow_conv_dilated2d, 2),
        (aten.slow_conv_dilated3d, 3),
        (aten.slow_conv_transpose2d, 2),
        (aten.slow_conv_transpose3d, 3),
    ],
)
def test_the_cpus_own_convolutions(operator, rank):
    assert_matches_cpu(
        lambda x, weight, bias: operator(x, weight, [3] * rank, bias, [2] * rank, [1] * rank),
        rand(2, 3, *[5] * rank),
        rand(3, 3, *[3] * rank),
        rand(3),
    )


@pytest.mark.parametrize("dilation", [1, 2])
def test_max_pooling_breaks_ties_as_the_cpu_does(dilation):
    x = torch.tensor([0.0, 1.0, -INF, NAN])[torch.randint(4, (2, 3, 9, 9))]
    x[0, 0], x[0, 1] = -INF, x[0, 1].nan_to_num()
    assert_matches_cpu(lambda x: F.max_pool2d(x, 3, 2, 1, dilation, True, True), x)
    assert_matches_cpu(lambda x: F.adaptive_max_pool2d(x, 4, True), x)


def test_max_pooling_of_many_planes():
    assert_matches_cpu(lambda x: F.max_pool2d(x, 3, 1, return_indices=True), rand(5, 8, 40, 40))


def test_an_infinity_reaches_only_the_averages_that_cover_it():
    x = rand(1, 1, 7, 7)
    x[0, 0, 3, 3] = INF
    assert_matches_cpu(lambda x: F.adaptive_avg_pool2d(x, 4), x)


def test_integer_average_pooling_truncates():
    x = torch.randint(-50, 50, (2, 6, 6))
    assert_matches_cpu(lambda x: F.avg_pool2d(x, 2), x, backward=False)


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_resizing_bytes_rounds_as_the_cpu_does(mode, antialias):
    image = torch.randint(256, (1, 3, 20, 17), dtype=torch.uint8)
    assert_matches_cpu(
        lambda x: F.interpolate(x, (9, 30), mode=mode, antialias=antialias), image, backward=False
    )


@pytest.mark.parametrize(
    ("rank", "options"),
    [
        (1, {"mode": "nearest"}),
        (2, {"mode": "nearest"}),
        (2, {"mode": "bilinear"}),
        (2, {"mode": "bicubic", "antialias": True}),
    ],
)
@pytest.mark.parametrize("scale", [1.05, 2.1])
def test_resizing_by_a_scale_that_the_size_rounds_away(rank, options, scale):
    def resize(x):
        return F.interpolate(x, scale_factor=scale, **options)

    x = rand(1, 1, *[5] * rank)
    assert_matches_cpu(resize, x, backward=False)
    # For some of these the CPU's gradient is not that of its own forward pass.
    assert torch.autograd.gradcheck(resize, x.to("npy").requires_grad_())


def test_smooth_l1_without_a_quadratic_part():
    x, target = torch.tensor([[1.0, 2.0, 3.0], [2.0, 2.0, 2.0]])
    assert_matches_cpu(lambda x, target: aten.smooth_l1_loss(x, target, 1, 0.0), x, target)


class Recorder(TorchDispatchMode):
    """Records the calls of normalisation operators, with their results."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        results = func(*args, **(kwargs or {}))
        if "_norm" in func.name():
            self.calls.append((func, args, results))
        return results


NORMS = {
    "layer": lambda x, weight, bias: F.layer_norm(x, [4], weight, bias),
    "group": lambda x, weight, bias: F.group_norm(x, 2, weight, bias),
    "batch": lambda x, weight, bias: F.batch_norm(x, None, None, weight, bias, training=True),
    "batch_eval": lambda x, weight, bias: F.batch_norm(
        x, *torch.full((2, 4), 0.5, device=x.device), weight, bias
    ),
}


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("has_bias", [False, True])
@pytest.mark.parametrize("has_weight", [False, True])
@pytest.mark.parametrize("name", NORMS)
def test_norms_of_half_input_with_float32_parameters(name, has_weight, has_bias, dtype):
    def norm(x, *parameters):
        # The CPU cannot differentiate a group norm that has a bias and no weight.
        weight = parameters[0] if has_weight else torch.ones(4) if x.is_cpu else None
        return NORMS[name](x, weight, parameters[-1] if has_bias else None)

    x, parameters = torch.randn(3, 4, 4).to(dtype), torch.randn(has_weight + has_bias, 4)
    with Recorder() as recorder:
        actual = run(norm, [x, *parameters], "npy", backward=True)
    expected = run(norm, [x.float(), *parameters], "cpu", backward=True)
    assert [x.dtype for x in actual] == [dtype, dtype] + [torch.float32] * len(parameters)
    tolerance = 4 * torch.finfo(dtype).eps
    assert_close([x.cpu().float() for x in actual], expected, rtol=tolerance, atol=tolerance)

    assert len(recorder.calls) == 2
    for operator, arguments, results in recorder.calls:
        with FakeTensorMode() as mode:
            fakes = tree_map_only(torch.Tensor, mode.from_tensor, arguments)
            predicted = operator(*fakes)
        for result, fake in zip(results, predicted, strict=True):
            if result is not None:
                assert (result.shape, result.dtype) == (fake.shape, fake.dtype), operator


@pytest.mark.parametrize("name", ["layer", "group", "batch"])
def test_norms_refuse_parameters_narrower_than_the_input(name):
    weight = torch.ones(4, dtype=torch.float16, device="npy")
    with pytest.raises(RuntimeError, match="mixed dtype"):
        NORMS[name](torch.ones(3, 4, 4, device="npy"), weight, None)


@pytest.mark.parametrize("name", ["layer", "group", "batch"])
def test_norms_keep_their_precision_far_from_zero(name):
    x = torch.randn(64, 4, 4) + 1000
    actual = NORMS[name](x.to("npy"), None, None)
    assert_close(actual.cpu().double(), NORMS[name](x.double(), None, None), rtol=0, atol=2e-3)


def test_the_steps_of_sync_batch_norm_add_up_to_batch_norm():
    x, weight, bias, upstream = rand(5, 3, 4), rand(3), rand(3), rand(5, 3, 4)
    running = [rand(3), rand(3).abs()]
    shards, grads = x.to("npy").split([2, 3]), upstream.to("npy").split([2, 3])
    gain, shift, *tracked = (t.to("npy") for t in (weight, bias, *running))
    inputs = [t.requires_grad_() for t in (x, weight, bias)]
    expected = F.batch_norm(x, *running, weight, bias, training=True)

    counts = torch.tensor([8, 12], device="npy")
    local = map(torch.stack, zip(*(torch.batch_norm_stats(s, 1e-5) for s in shards), strict=True))
    stats = torch.batch_norm_gather_stats_with_counts(
        shards[0], *local, *tracked, 0.1, 1e-5, counts.double()
    )
    actual = torch.cat([torch.batch_norm_elemt(s, gain, shift, *stats, 1e-5) for s in shards])
    pairs = list(zip(grads, shards, strict=True))
    sums = [torch.batch_norm_backward_reduce(*p, *stats, gain, True, True, True) for p in pairs]
    total, moment, *grad_parameters = map(sum, zip(*sums, strict=True))
    grad_input = torch.cat(
        [torch.batch_norm_backward_elemt(*p, *stats, gain, total, moment, counts) for p in pairs]
    )
    assert_close(
        [actual, *tracked, grad_input, *grad_parameters],
        [expected, *running, *torch.autograd.grad(expected, inputs, upstream)],
        check_device=False,
    )


@pytest.mark.parametrize("dim", [0, 2])
def test_weight_norm(dim):
    v = rand(3, 4, 5)
    g = torch.norm_except_dim(v, 2, dim) + 1
    assert_matches_cpu(lambda v, g: torch._weight_norm(v, g, dim), v, g)


def test_attention_gives_zeros_for_a_query_with_every_key_masked():
    mask = torch.rand(5, 5) > 0.4
    mask[2] = False
    assert_matches_cpu(F.scaled_dot_product_attention, *rand(3, 2, 2, 5, 4), mask)


@pytest.mark.parametrize("is_causal", [False, True])
def test_the_cpus_flash_attention(is_causal):
    assert_matches_cpu(
        lambda *qkv: aten._scaled_dot_product_flash_attention_for_cpu(*qkv, 0.0, is_causal),
        rand(2, 4, 3, 8),
        *rand(2, 2, 2, 5, 8),
    )


def test_masked_softmax():
    mask = torch.rand(2, 3, 4, 4) > 0.6
    mask[..., 0] = False
    assert_matches_cpu(lambda x, mask: aten._masked_softmax(x, mask, 3, 2), rand(2, 3, 4, 4), mask)


def test_splitting_projections_into_heads():
    assert_matches_cpu(
        lambda qkv, bias: aten._transform_bias_rescale_qkv(qkv, bias, 2),
        rand(2, 5, 24),
        rand(24),
        backward=False,
    )


PADDED = torch.arange(5) >= torch.tensor([[5], [3]])
CAUSAL = torch.ones(5, 5, dtype=torch.bool).triu(1)


def assert_inference_matches_cpu(module, call, *arguments):
    modules = {"cpu": module.eval(), "npy": copy.deepcopy(module).to("npy")}
    with torch.no_grad():
        assert_matches_cpu(
            lambda x, *rest: call(modules[x.device.type], x, *rest), *arguments, backward=False
        )


@pytest.mark.parametrize(("activation", "norm_first"), [("relu", False), ("gelu", True)])
@pytest.mark.parametrize(("causal", "padded"), list(itertools.product([False, True], repeat=2)))
def test_the_encoder_layers_fast_path(causal, padded, activation, norm_first):
    assert_inference_matches_cpu(
        nn.TransformerEncoderLayer(8, 2, 16, 0, activation, 1e-5, True, norm_first),
        lambda layer, x, a, b: layer(x, a if causal else None, b if padded else None),
        *(torch.randn(2, 5, 8), CAUSAL, PADDED),
    )


@pytest.mark.parametrize("average", [False, True])
def test_multihead_attentions_fast_path(average):
    assert_inference_matches_cpu(
        nn.MultiheadAttention(8, 2, batch_first=True),
        lambda attention, x, padded: attention(x, x, x, padded, average_attn_weights=average),
        *(torch.randn(2, 5, 8), PADDED),
    )


def test_an_encoder_takes_a_padded_batch_without_nested_tensors():
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 2)
    x = torch.randn(2, 5, 8)
    expected = encoder.eval()(x, src_key_padding_mask=PADDED)
    with torch.no_grad():
        actual = encoder.to("npy")(x.to("npy"), src_key_padding_mask=PADDED.to("npy"))
    assert_close(actual.cpu(), expected)

    encoder.mask_check = False
    with torch.no_grad(), pytest.raises(NotImplementedError, match="enable_nested_tensor=False"):
        encoder(x.to("npy"), src_key_padding_mask=PADDED.to("npy"))


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_recurrent_layers(kind, bias):
    layer = kind(3, 4, num_layers=2, bias=bias).double()
    names, parameters = zip(*layer.state_dict().items(), strict=True)
    assert_matches_cpu(
        lambda x, *values: torch.func.functional_call(
            layer, dict(zip(names, values, strict=True)), x
        ),
        rand(5, 2, 3),
        *parameters,
    )


@pytest.mark.parametrize("zero_infinity", [False, True])
def test_ctc_with_repeated_empty_and_impossible_targets(zero_infinity):
    targets = torch.tensor([[1, 1, 2], [0, 0, 0], [3, 3, 3], [2, 0, 0]])
    lengths = ([6, 4, 4, 1], [3, 0, 3, 1])
    assert_matches_cpu(
        lambda x, targets: F.ctc_loss(x, targets, *lengths, 0, "none", zero_infinity),
        rand(6, 4, 4).log_softmax(2),
        targets,
    )


def test_an_ignored_target_hides_an_infinite_score():
    scores = torch.tensor([[-INF, 0.0], [-1.0, -2.0]])
    assert_matches_cpu(F.nll_loss, scores, torch.tensor([-100, 1]))


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_embedding_bags_that_are_empty_or_all_padding(mode):
    assert_matches_cpu(
        lambda weight, indices, offsets: F.embedding_bag(
            indices, weight, offsets, mode=mode, padding_idx=2
        ),
        rand(5, 3),
        torch.tensor([2, 2, 1, 4, 1, 2, 0]),
        torch.tensor([0, 0, 2, 6, 7]),
    )


def test_embedding_bag_scales_each_gradient_by_its_own_frequency():
    # Scaling by frequency makes every row's gradient 1. The CPU uses the wrong counts, so it is no
    # reference here.
    weight = torch.ones(3, 2, device="npy", requires_grad=True)
    indices = torch.tensor([[0, 0, 1], [2, 2, 2]], device="npy")
    F.embedding_bag(indices, weight, mode="sum", scale_grad_by_freq=True).sum().backward()
    assert_close(weight.grad.cpu(), torch.ones(3, 2))


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (IndexError, lambda x, index: F.nll_loss(x, index)),
        (IndexError, lambda x, index: F.embedding(index, x)),
        (RuntimeError, lambda x, index: F.embedding_bag(index[None], x)),
        (RuntimeError, lambda x, index: F.multi_margin_loss(x, index)),
        (RuntimeError, lambda x, index: F.max_unpool2d(x[None, :1], index[None, None], 1)),
    ],
)
@pytest.mark.parametrize("invalid", [-1, 2])
def test_an_index_out_of_range_never_wraps_around(error, call, invalid):
    for device in ("cpu", "npy"):
        with pytest.raises(error, match=r"range|bounds|invalid|idx"):
            call(torch.ones(2, 2, device=device), torch.tensor([0, invalid], device=device))
