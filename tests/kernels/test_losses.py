"""Softmax and the losses, on long rows, in blocks, and with special values."""

import pytest
import torch
import torch.nn.functional as F
from parity import assert_matches_cpu, on_device, temporaries
from torch.testing import assert_close

INF, NAN = torch.inf, torch.nan


def with_gradient(function):
    def call(x, *others, **options):
        x = x.detach().requires_grad_()
        result = function(x, *others, **options)
        upstream = torch.arange(result.numel()).remainder(11).add(1).view(result.shape).to(result)
        return result, *torch.autograd.grad(result, x, upstream)

    return call


def assert_matches_double(function, x, *others, rtol=1e-5, **options):
    """Each result is right to `rtol` of its largest element."""
    actual = on_device(with_gradient(function), x, *others, **options)
    doubled = [each.double() if each.is_floating_point() else each for each in (x, *others)]
    for ours, exact in zip(actual, with_gradient(function)(*doubled, **options), strict=True):
        assert_close(ours.double(), exact, rtol=0, atol=rtol * exact.abs().max().item())


@pytest.mark.parametrize("function", [torch.softmax, torch.log_softmax])
@pytest.mark.parametrize(
    ("shape", "dim"),
    [((1_000_000, 2), 0), ((2, 1_000_000), 1), ((1, 2, 60_000, 5), -1), ((3, 7, 20_000), 1)],
)
def test_softmax_of_long_rows_and_of_many(shape, dim, function):
    assert_matches_double(lambda x: function(x, dim), torch.rand(shape).round() + 1000)


@pytest.mark.parametrize("function", [torch.softmax, torch.log_softmax, torch._safe_softmax])
@pytest.mark.parametrize("width", [3, 100])
def test_softmax_of_special_values(width, function):
    x = torch.randn(5, width)
    x[0], x[1, 0], x[2, 1], x[3, 2] = -INF, -INF, INF, NAN
    assert_matches_cpu(with_gradient(function), x, 1)
    assert_matches_cpu(with_gradient(function), x.T, 0)


@pytest.mark.parametrize("function", [F.mse_loss, F.smooth_l1_loss, F.huber_loss])
def test_the_mean_of_millions_of_losses(function):
    x = torch.full((2, 1_500_000), 0.7).T
    assert_matches_double(function, x, torch.tensor(0.1).expand_as(x))


@pytest.mark.parametrize("reduction", ["none", "sum"])
@pytest.mark.parametrize("bend", [0.0, 0.5, 3.0])
def test_smooth_losses_of_special_values(bend, reduction):
    x = torch.tensor([-INF, -4, -0.5, -0.0, 0.1, 3, 1e30, INF, NAN])
    arguments = (x, torch.zeros(9), int(reduction == "sum") * 2, bend)
    assert_matches_cpu(with_gradient(torch.ops.aten.smooth_l1_loss), *arguments)
    if bend:
        assert_matches_cpu(with_gradient(torch.ops.aten.huber_loss), *arguments)


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("shape", [(1_000_000, 2), (2, 3, 400, 500)])
def test_nll_of_many_weighted_targets(shape, reduction):
    targets = torch.randint(-1, shape[1], shape[:1] + shape[2:])
    options = {"ignore_index": -1, "reduction": reduction}
    assert_matches_double(F.nll_loss, -torch.rand(shape), targets, torch.rand(shape[1]), **options)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("has_weight", [False, True])
def test_cross_entropy_in_half_precision(has_weight, dtype):
    weight = [torch.rand(3000).to(dtype)] * has_weight
    arguments = (torch.randn(200, 3000).to(dtype), torch.randint(3000, (200,)), *weight)
    assert_matches_double(F.cross_entropy, *arguments, rtol=2 * torch.finfo(dtype).eps)


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("shape", [(4, 0), (4, 3), (0, 3), (2, 3, 2, 2), (3,)])
def test_cross_entropy_with_every_target_ignored(shape, reduction):
    targets = torch.zeros(shape[:1] + shape[2:] if shape[1:] else (), dtype=torch.int64)
    call = with_gradient(F.cross_entropy)
    assert_matches_cpu(call, torch.ones(shape), targets, ignore_index=0, reduction=reduction)


def test_nll_takes_byte_targets_past_127():
    targets = torch.tensor([200, 156, 0], dtype=torch.uint8)
    assert_matches_cpu(with_gradient(F.nll_loss), torch.randn(3, 256), targets)


@pytest.mark.parametrize(("samples", "classes", "labels"), [(3, 700, 400), (3000, 40, 4)])
def test_multilabel_margins_over_several_blocks(samples, classes, labels):
    targets = torch.randint(classes, (samples, classes))
    targets[:, labels] = targets[1, 0] = -1
    x = torch.randn(samples, classes, dtype=torch.float64)
    assert_matches_cpu(with_gradient(F.multilabel_margin_loss), x, targets, reduction="none")


def test_multilabel_margins_hold_no_row_for_each_label():
    arguments = (torch.randn(1, 3000), torch.arange(3000)[None] // 2)
    assert temporaries(with_gradient(F.multilabel_margin_loss), *arguments) < 4e6


@pytest.mark.parametrize("p", [1, 2])
def test_margins_of_a_long_strided_row(p):
    x = torch.full((500_000, 2), 0.1).T
    assert_matches_double(F.multi_margin_loss, x, torch.tensor([3, 9]), p=p, margin=0.3)


@pytest.mark.parametrize("function", [F.multi_margin_loss, F.multilabel_margin_loss])
def test_margins_of_special_values(function):
    x = torch.tensor([[NAN, 0, 1], [0, NAN, 1], [INF, INF, 0], [-INF, 0, 0], [0, INF, -INF]])
    targets = torch.tensor([0, -1, -1]).repeat(5, 1)
    targets = targets[:, 0] if function is F.multi_margin_loss else targets
    assert_matches_cpu(with_gradient(function), x, targets, reduction="none")


def ctc(x, targets, steps, lengths, **options):
    return F.ctc_loss(x, targets, steps.tolist(), lengths.tolist(), reduction="none", **options)


def test_ctc_of_long_uneven_samples():
    steps, lengths = torch.tensor([600, 310, 1, 0, 90]), torch.tensor([120, 150, 0, 0, 7])
    x = torch.randn(5, 600, 4).log_softmax(2).transpose(0, 1)
    x[310:, 1] = NAN
    assert_matches_double(ctc, x, torch.randint(3, (5, 150)), steps, lengths, blank=3)


@pytest.mark.parametrize("zero_infinity", [False, True])
def test_ctc_keeps_one_samples_special_values_from_the_others(zero_infinity):
    x = torch.randn(5, 4, 4).log_softmax(2)
    x[2, 0, 0], x[1, 1, 3], x[3, 2] = NAN, -INF, -INF
    arguments = (x, torch.tensor([[1, 2]] * 4), torch.tensor([5] * 4), torch.tensor([2] * 4))
    assert_matches_cpu(with_gradient(ctc), *arguments, zero_infinity=zero_infinity)


def test_ctc_over_a_large_vocabulary_works_in_blocks():
    x = torch.randn(100, 8, 5000).log_softmax(2)
    arguments = (x, torch.randint(1, 5000, (8, 9)), torch.full((8,), 100), torch.full((8,), 9))
    assert temporaries(with_gradient(ctc), *arguments) < x.nbytes / 4


def test_ctcs_gradient_takes_a_large_batch_in_parts():
    x = torch.randn(200, 150, 3).log_softmax(2)
    steps, lengths = torch.randint(150, 201, (150,)), torch.randint(50, 71, (150,))
    arguments = (x, torch.randint(1, 3, (150, 70)), steps, lengths)
    assert_matches_double(ctc, *arguments)
    saved = 200 * 150 * 141 * 4
    assert temporaries(with_gradient(ctc), *arguments) < 1.5 * saved


@pytest.mark.parametrize(
    ("error", "message", "function", "target"),
    [
        (IndexError, "Target 7 .* 3 classes", F.nll_loss, [0, 7]),
        (RuntimeError, "-2 .* 3 classes", F.multi_margin_loss, [0, -2]),
        (RuntimeError, "'target' .* 3 is neither", F.multilabel_margin_loss, [[0, 3, 0]] * 2),
        (RuntimeError, "target .* but got 1.5", F.binary_cross_entropy, [[0, 1.5, 0]] * 2),
        (RuntimeError, "target .* but got nan", F.binary_cross_entropy, [[0, NAN, 0]] * 2),
    ],
)
def test_a_bad_target_is_named(error, message, function, target):
    arguments = (torch.rand(2, 3), torch.tensor(target))
    with pytest.raises(error):
        function(*arguments)
    with pytest.raises(error, match=message):
        on_device(function, *arguments)
