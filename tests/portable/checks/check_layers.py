"""Softmax, the norms, the losses and the fused layers, at sizes and values that OpInfo lacks."""

import copy

import pytest
import torch
import torch.nn.functional as F
from parity import DEVICE, assert_matches_cpu, nothing_staged, on_device
from torch import nn
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves, tree_map_only

INF, NAN = torch.inf, torch.nan


def with_gradients(function, count=1):
    """Also returns the gradients of the first `count` arguments."""

    def call(*arguments, **options):
        leaves = [each.detach().requires_grad_() for each in arguments[:count]]
        result = function(*leaves, *arguments[count:], **options)
        upstream = (torch.arange(result.numel()) % 11 - 4).view(result.shape).to(result.dtype)
        return result, *torch.autograd.grad(result, leaves, upstream.to(result.device))

    return call


def assert_matches_double(function, *arguments, count=1, rtol=1e-5, **options):
    """The result and the gradients are each right to `rtol` of their largest element."""
    call = with_gradients(function, count)
    doubled = tree_map_only(
        torch.Tensor, lambda t: t.double() if t.is_floating_point() else t, arguments
    )
    actual = on_device(call, *arguments, **options)
    for ours, exact in zip(actual, call(*doubled, **options), strict=True):
        assert_close(ours.double(), exact, rtol=0, atol=rtol * exact.abs().max().item())


@pytest.mark.parametrize("function", [torch.softmax, torch.log_softmax])
@pytest.mark.parametrize("shape", [(2, 1_000_003), (1, 300_000, 2), (2, 2500, 37), (70, 531)])
def test_softmax_of_long_rows_and_columns(shape, function):
    assert_matches_double(function, torch.rand(shape).round() + 1000, 1)


@pytest.mark.parametrize("function", [torch.softmax, torch.log_softmax, torch._safe_softmax])
@pytest.mark.parametrize("width", [3, 70_000])
def test_softmax_of_special_values(width, function):
    x = torch.randn(5, width) - 500
    x[0], x[1, :-2], x[2, 1], x[3, 2] = -INF, -INF, INF, NAN
    assert_matches_cpu(function, x, 1)
    assert_matches_cpu(lambda x: function(x.T, 0), x[:, -2000:])


def layer_norm(x, weight, bias):
    return F.layer_norm(x, weight.shape, weight, bias)


def rms_norm(x, weight, bias):
    return F.rms_norm(x, weight.shape, weight, 1e-5) + bias


def batch_norm(x, weight, bias):
    return F.batch_norm(x, None, None, weight, bias, training=True)


def group_norm(x, weight, bias):
    return F.group_norm(x, 2, weight, bias)


def channels_last(norm):
    return lambda x, *others: norm(x.contiguous(memory_format=torch.channels_last), *others)


@pytest.mark.parametrize(
    ("norm", "shape"),
    [
        (layer_norm, (2, 1_000_003)),
        (layer_norm, (3000, 37)),
        (rms_norm, (2, 100_000)),
        (rms_norm, (3000, 37)),
        (batch_norm, (2, 2, 600, 500)),
        (batch_norm, (1500, 6, 2, 3)),
        (batch_norm, (500_000, 2)),
        (channels_last(batch_norm), (3, 18, 40, 30)),
        (group_norm, (2, 4, 300, 200)),
        (group_norm, (3, 38)),
        (channels_last(group_norm), (3, 18, 40, 30)),
    ],
)
@pytest.mark.parametrize("mean", [0, 10_000])
def test_norms_of_long_lines(norm, shape, mean):
    weight, bias = torch.randn(2, shape[1])
    assert_matches_double(norm, torch.randn(shape) + mean, weight, bias, count=3)


@pytest.mark.parametrize("norm", [layer_norm, batch_norm])
def test_norms_of_half_input_with_float32_parameters(norm):
    x, (weight, bias) = torch.randn(50, 70).half() * 300, torch.randn(2, 70)
    assert_matches_double(norm, x, weight, bias, count=3, rtol=1e-3)


@pytest.mark.parametrize("norm", [layer_norm, batch_norm, group_norm])
def test_a_norm_of_equal_elements_is_its_bias(norm):
    weight, bias = torch.randn(2, 38)
    result = on_device(norm, torch.full((70, 38), 1.1e30), weight, bias)
    assert torch.equal(result, bias.expand(70, 38))


@pytest.mark.parametrize("training", [False, True])
def test_running_statistics_that_are_strided(training):
    def call(x, running):
        result = F.batch_norm(x, *running.unbind(1), training=training, momentum=0.3)
        return result, running

    assert_matches_cpu(call, torch.randn(5, 3, 70) + 2, torch.rand(3, 2) + 1)


@pytest.mark.parametrize("dim", [0, 1])
def test_weight_norm_of_long_lines(dim):
    v = torch.randn(3, 70_000).transpose(0, dim).contiguous()
    assert_matches_double(torch._weight_norm, v, torch.randn(3).unsqueeze(1 - dim), dim, count=2)


def test_synchronized_batch_norm_follows_the_plain_one():
    def synchronized(x, grad, weight, bias):
        halves, grads = x.split([2, 4]), grad.split([2, 4])
        counts = torch.tensor([10, 20], dtype=torch.int32, device=x.device)
        stats = zip(*[torch.batch_norm_stats(half, 1e-5) for half in halves], strict=True)
        options = (*map(torch.stack, stats), None, None, 0.1, 1e-5, counts.float())
        shared = torch.batch_norm_gather_stats_with_counts(x, *options)
        parts = [
            torch.batch_norm_backward_reduce(*pair, *shared, weight, True, True, True)
            for pair in zip(grads, halves, strict=True)
        ]
        sums = [first + second for first, second in zip(*parts, strict=True)]
        by_input = torch.batch_norm_backward_elemt(grad, x, *shared, weight, *sums[:2], counts)
        return torch.batch_norm_elemt(x, weight, bias, *shared, 1e-5), by_input, *sums[2:]

    (x, grad), parameters = torch.randn(2, 6, 3, 5), torch.randn(2, 3)
    leaves = [each.clone().requires_grad_() for each in (x, *parameters)]
    result = batch_norm(*leaves)
    expected = (result, *torch.autograd.grad(result, leaves, grad))
    assert_close(on_device(synchronized, x, grad, *parameters), expected)


@pytest.mark.parametrize("function", [F.mse_loss, F.huber_loss, F.binary_cross_entropy])
def test_the_mean_of_millions_of_losses(function):
    x = torch.full((1_000_001, 2), 0.7)
    assert_matches_double(lambda x, y: function(x.T, y.expand_as(x.T)), x, torch.tensor(0.1))


@pytest.mark.parametrize("reduction", ["none", "mean"])
@pytest.mark.parametrize("shape", [(500_000, 2), (2, 3, 200, 101), (3, 70_000)])
def test_nll_of_many_weighted_targets(shape, reduction):
    targets = torch.randint(-1, shape[1], shape[:1] + shape[2:])
    options = {"ignore_index": -1, "reduction": reduction}
    assert_matches_double(F.nll_loss, -torch.rand(shape), targets, torch.rand(shape[1]), **options)


def test_margins_of_a_long_row():
    x = torch.full((2, 500_000), 0.1)
    assert_matches_double(F.multi_margin_loss, x, torch.tensor([3, 99_999]), p=2, margin=0.3)


def ctc(x, targets, steps=(300, 210, 1, 0), lengths=(60, 75, 0, 0)):
    return F.ctc_loss(x, targets, steps, lengths, blank=3, reduction="none")


def test_ctc_of_long_uneven_samples():
    x = torch.randn(300, 4, 4).log_softmax(2)
    x[210:, 1] = NAN
    assert_matches_double(ctc, x, torch.randint(3, (4, 75)), rtol=1e-4)


@pytest.mark.parametrize("p", [1.5, 2, INF])
@pytest.mark.parametrize("shape", [(3, 70_000), (1100, 3)])
def test_distances_of_long_rows_and_of_many(shape, p):
    x, options = torch.randn(shape), {"compute_mode": "donot_use_mm_for_euclid_dist"}
    assert_matches_double(torch.cdist, torch.randn(2, shape[1]), x, p, **options)
    assert_matches_double(F.pdist, x[:40], p)


@pytest.mark.parametrize(
    ("error", "message", "function", "target"),
    [
        (IndexError, "Target 1099511627776 .* 3 classes", F.nll_loss, [0, 2**40]),
        (RuntimeError, "-2 .* 3 classes", F.multi_margin_loss, [0, -2]),
        (RuntimeError, "3 is neither", F.multilabel_margin_loss, [[0, 3, 0]] * 2),
        (RuntimeError, "between 0 and 1", F.binary_cross_entropy, [[0, NAN, 0]] * 2),
        (RuntimeError, "sample 0", lambda x, y: F.ctc_loss(x[:, None], y, [2], [1]), [[3]]),
    ],
)
def test_a_bad_target_is_a_fault(error, message, function, target):
    with pytest.raises(error, match=message):
        on_device(function, torch.rand(2, 3), torch.tensor(target))


def test_a_vector_of_ignored_targets_is_never_looked_up():
    targets = torch.tensor([1, 2**40]).repeat(40)
    assert_matches_cpu(F.nll_loss, torch.rand(80, 3), targets, torch.rand(3), ignore_index=2**40)


def test_shapes_that_would_take_a_kernel_out_of_bounds_are_refused():
    x, square = torch.rand(4, 3), torch.rand(4, 4)
    with pytest.raises(RuntimeError, match="same number of columns"):
        on_device(torch.ops.aten._cdist_backward, square, x, x[:, :2], 2.0, square)
    with pytest.raises(RuntimeError, match="must be of size batch_size"):
        on_device(torch.ops.aten._ctc_loss, x[None], torch.ones(4, 1).long(), [1], [1] * 4)


def test_group_norm_follows_its_own_sizes_and_not_the_inputs_shape():
    def call(x):
        return torch.native_group_norm(x.mT, None, None, 2, 10, 2, 2, 1e-5)[0]

    x = torch.randn(2, 5, 4)
    assert_close(on_device(call, x), call(x.mT.contiguous().mT))


def assert_module_matches_cpu(module, *arguments, **options):
    """Compare the results and, unless gradients are off, the parameters' gradients."""

    def run(module, *arguments, **options):
        results = tree_leaves(module(*arguments, **options))
        if torch.is_grad_enabled():
            sum((each * each).sum() for each in results).backward()
        return results, [each.grad for each in module.parameters()]

    with nothing_staged():
        moved = copy.deepcopy(module).to(DEVICE)
    actual = on_device(run, moved, *arguments, **options)
    assert_close(actual, run(module, *arguments, **options), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("is_training", [False, True])
@pytest.mark.parametrize("norm_first", [False, True])
def test_an_encoder_with_padding(norm_first, is_training):
    layer = nn.TransformerEncoderLayer(16, 2, 24, 0.0, batch_first=True, norm_first=norm_first)
    padding = torch.arange(7) >= torch.tensor([[7], [4], [1]])
    with torch.set_grad_enabled(is_training):
        x = torch.randn(3, 7, 16)
        assert_module_matches_cpu(layer.train(is_training), x, src_key_padding_mask=padding)


@pytest.mark.parametrize("is_training", [False, True])
def test_multihead_attention_shows_its_weights(is_training):
    class SelfAttention(nn.MultiheadAttention):
        def forward(self, x, mask):
            return super().forward(x, x, x, attn_mask=mask)

    module = SelfAttention(16, 2, batch_first=True).train(is_training)
    with torch.set_grad_enabled(is_training):
        assert_module_matches_cpu(module, torch.randn(3, 7, 16), torch.ones(7, 7).triu(1).bool())


def test_causal_attention_with_shared_heads():
    call = with_gradients(F.scaled_dot_product_attention, 3)
    query, (key, value) = torch.randn(2, 4, 19, 8), torch.randn(2, 2, 2, 19, 8)
    assert_matches_cpu(call, query, key, value, is_causal=True, enable_gqa=True)


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("layer", [nn.LSTM, nn.GRU, nn.RNN])
def test_recurrent_layers(layer, bias):
    assert_module_matches_cpu(layer(5, 19, 2, bias=bias, bidirectional=True), torch.randn(4, 3, 5))
