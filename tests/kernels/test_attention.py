"""Attention gives what the composite does, in memory that is linear in the sequence."""

import contextlib
import math

import pytest
import torch
import torch.nn.functional as F
from parity import assert_matches_cpu, changed_since_2_13, on_device, temporaries
from torch import nn
from torch.autograd import forward_ad
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

attention = F.scaled_dot_product_attention


class Calls(TorchDispatchMode):
    """Records the operators that run, and the size of the largest result."""

    def __init__(self):
        super().__init__()
        self.names, self.largest = set(), 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        results = func(*args, **(kwargs or {}))
        self.names.add(func.name())
        listed = results if isinstance(results, tuple) else [results]
        self.largest = max([self.largest, *(x.numel() for x in listed if torch.is_tensor(x))])
        return results

    @property
    def fused(self):
        return any("_scaled_dot_product" in name for name in self.names)


def rand(*shape, dtype=torch.float64):
    return torch.randn(shape).to(dtype)


def with_gradients(function):
    def call(*tensors, **options):
        tensors = [each.detach().requires_grad_(each.is_floating_point()) for each in tensors]
        result = function(*tensors, **options)
        upstream = torch.arange(result.numel()).cos().view(result.shape).to(result)
        inputs = [each for each in tensors if each.requires_grad]
        return result, *torch.autograd.grad(result, inputs, upstream)

    return call


def assert_fused_matches_composite(function, *tensors, tolerance=None, **options):
    with Calls() as calls:
        actual = on_device(with_gradients(function), *tensors, **options)
    assert calls.fused
    with sdpa_kernel(SDPBackend.MATH):
        expected = with_gradients(function)(*tensors, **options)
    assert_close(actual, expected, rtol=tolerance, atol=tolerance)


SHAPES = {
    "several tiles of queries": ((1, 2, 700, 4), (1, 2, 600, 4), 4),
    "more keys than queries": ((1, 1, 150, 4), (1, 1, 5000, 4), 4),
    "several tiles of heads": ((3, 40, 70, 4), (3, 40, 70, 4), 4),
    "no heads": ((5, 4), (7, 4), 4),
    "three dimensions": ((2, 5, 4), (2, 7, 4), 4),
    "five dimensions": ((2, 3, 2, 5, 4), (2, 3, 2, 7, 4), 4),
    "wider values": ((2, 3, 5, 4), (2, 3, 7, 4), 9),
    "shared keys": ((2, 3, 5, 4), (7, 4), 4),
    "each broadcasts": ((1, 3, 5, 4), (2, 1, 7, 4), 4),
    "one query head": ((2, 1, 5, 4), (2, 3, 7, 4), 4),
}


@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize("name", SHAPES)
def test_shapes(name, is_causal):
    query, key, width = SHAPES[name]
    operands = (rand(*query), rand(*key), rand(*key[:-1], width))
    assert_fused_matches_composite(attention, *operands, is_causal=is_causal, scale=-0.7)


@pytest.mark.parametrize("key_heads", [1, 2])
@pytest.mark.parametrize("shape", [(), (600,), (520, 600), (6, 1, 600), (2, 1, 520, 1)])
def test_grouped_heads_and_the_gradient_of_a_mask_that_broadcasts(shape, key_heads):
    operands = (rand(2, 6, 520, 2), *rand(2, 2, key_heads, 600, 2), rand(*shape))
    assert_fused_matches_composite(attention, *operands, enable_gqa=True)


@pytest.mark.parametrize("hidden", [None, -math.inf, torch.finfo(torch.float64).min])
def test_a_query_with_every_key_masked(hidden):
    mask = torch.rand(2, 1, 5, 7) > 0.4
    mask[:, :, 2] = False
    if hidden is not None:
        mask = torch.zeros(mask.shape, dtype=torch.float64).masked_fill(~mask, hidden)
    assert_fused_matches_composite(
        lambda q, k, v: attention(q, k, v, mask.to(q.device)),
        rand(2, 3, 5, 4),
        *rand(2, 2, 3, 7, 4),
    )


def cpu_refuses_a_causal_mask():
    try:
        attention(*torch.ones(3, 1, 1, 2, 2), torch.ones(2, 2), is_causal=True)
    except RuntimeError:
        return True
    return False


@changed_since_2_13(cpu_refuses_a_causal_mask(), "refuses the call, as any device then does")
def test_a_causal_call_with_a_mask_has_both():
    tensors, mask = rand(3, 2, 2, 5, 4), rand(5, 5)
    both = mask + torch.full_like(mask, -math.inf).triu(1)
    assert_close(on_device(attention, *tensors, mask, is_causal=True), attention(*tensors, both))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_narrow_types_with_interleaved_heads(dtype):
    def attend(packed):
        return attention(*packed.permute(2, 0, 3, 1, 4), is_causal=True)

    tolerance = max(torch.finfo(dtype).eps, 1e-5)
    assert_fused_matches_composite(attend, rand(2, 40, 3, 4, 8, dtype=dtype), tolerance=tolerance)


def test_the_result_has_the_querys_order_of_dimensions():
    query = rand(2, 5, 3, 4).to("npy").transpose(1, 2)
    assert attention(query, query, query).transpose(1, 2).is_contiguous()


def test_only_dropout_draws_from_the_generator():
    x = rand(2, 5, 4).to("npy")
    before = torch.npy.get_rng_state()
    attention(x, x, x)
    assert torch.equal(torch.npy.get_rng_state(), before)
    assert not torch.equal(attention(x, x, x, dropout_p=0.5), attention(x, x, x, dropout_p=0.5))


@pytest.mark.parametrize("is_causal", [False, True])
def test_dropout_uses_one_mask_in_both_passes(is_causal):
    def dropped(*operands):
        torch.manual_seed(1)
        return attention(*operands, dropout_p=0.25, is_causal=is_causal)

    def reference(query, key, value):
        weights = attention(query, key, identity, is_causal=is_causal)
        return (weights * kept / 0.75) @ value

    query, key, value = rand(3, 1, 2, 600, 3)
    identity = torch.eye(600, dtype=torch.float64).expand(1, 2, 600, 600)
    kept = on_device(dropped, query, key, identity) != 0
    assert kept[..., -100:, :500].double().mean().item() == pytest.approx(0.75, abs=0.01)
    assert not torch.equal(kept[0, 0], kept[0, 1])
    actual = on_device(with_gradients(dropped), query, key, value)
    assert_close(actual, with_gradients(reference)(query, key, value))


def test_certain_dropout_gives_zeros():
    results = on_device(with_gradients(attention), *rand(3, 2, 5, 4), dropout_p=1.0)
    assert not any(each.any() for each in results)


@pytest.mark.parametrize(
    ("has_mask", "options"),
    [(False, {"is_causal": True}), (True, {}), (False, {"dropout_p": 0.3, "is_causal": True})],
)
def test_second_derivatives(has_mask, options):
    def attend(*operands):
        torch.manual_seed(1)
        return attention(*operands, enable_gqa=True, **options)

    operands = [rand(2, 4, 3, 2), rand(1, 2, 4, 2), rand(1, 2, 4, 3), rand(3, 4)][: 3 + has_mask]
    operands = [each.to("npy").requires_grad_() for each in operands]
    loss = attend(*operands).square().sum()
    fused = torch.autograd.grad(loss, operands, retain_graph=True)
    assert_close(torch.autograd.grad(loss, operands, create_graph=True), fused)
    assert torch.autograd.gradgradcheck(attend, operands, fast_mode=True)


def tangent(x):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(attention(forward_ad.make_dual(x, x.cos()), x, x)).tangent


@pytest.mark.parametrize(
    "transform",
    [
        tangent,
        torch.vmap(lambda x: attention(x, x, x)),
        torch.func.hessian(lambda x: attention(x, x, x).square().sum()),
        lambda x: torch.autograd.functional.jacobian(
            lambda x: attention(x, x, x), x, vectorize=True
        ),
    ],
)
def test_transforms(transform):
    x = rand(2, 3, 2)
    with sdpa_kernel(SDPBackend.MATH):
        expected = transform(x)
    assert_close(on_device(transform, x), expected)


def test_the_composite_can_be_asked_for():
    x = rand(2, 2, 3, 4).to("npy")
    assert torch._fused_sdp_choice(x, x, x) == SDPBackend.FLASH_ATTENTION.value
    with sdpa_kernel(SDPBackend.MATH), Calls() as calls:
        attention(x, x, x)
    assert not calls.fused


@pytest.mark.parametrize(
    ("shapes", "options"),
    [
        ([(2, 3, 4), (2, 3, 5), (2, 3, 4)], {}),
        ([(2, 3, 4), (2, 3, 4), (2, 5, 4)], {}),
        ([(4, 3, 4), (2, 3, 4), (2, 3, 4)], {}),
        ([(3, 3, 4), (2, 3, 4), (2, 3, 4)], {"enable_gqa": True}),
        ([*[(2, 3, 4)] * 3, (2, 2, 3, 3)], {}),
        ([*[(2, 3, 4)] * 3, (3, 3)], {"is_causal": True}),
        ([(2, 3, 4)] * 3, {"dropout_p": 1.5}),
    ],
)
def test_an_invalid_call_is_refused(shapes, options):
    for device in ("cpu", "npy"):
        # Later releases would give three dimensions to the CPU's fused kernel, which checks less.
        backend = sdpa_kernel(SDPBackend.MATH) if device == "cpu" else contextlib.nullcontext()
        with backend, pytest.raises(RuntimeError):
            attention(*(torch.ones(shape, device=device) for shape in shapes), **options)


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
def test_jagged_attention_names_the_alternatives():
    sequences = [rand(3, 2, 4), rand(5, 2, 4)]
    x = torch.nested.nested_tensor(sequences, layout=torch.jagged, device="npy").transpose(1, 2)
    with pytest.raises(NotImplementedError, match=r"nested tensors on npy.*unbind"):
        attention(x, x, x)
    expected = [attention(*[each.transpose(0, 1)] * 3) for each in sequences]
    assert_close([attention(each, each, each).cpu() for each in x.unbind()], expected)


LENGTH = 2048


def encode(x, training):
    layer = nn.TransformerEncoderLayer(8, 2, 8, batch_first=True).to("npy").train(training)
    padded = torch.arange(LENGTH, device="npy")[None] >= LENGTH - 5
    with torch.set_grad_enabled(training):
        result = layer(x[0], src_key_padding_mask=padded)
    return result if training else x


@pytest.mark.parametrize(
    "attend",
    [
        lambda x: attention(x, x, x),
        lambda x: attention(x, x, x, dropout_p=0.1, is_causal=True),
        lambda x: attention(x[0], x[0], x[0, ..., :3], x[0, 0, :, 0]),
        lambda x: encode(x, training=True),
        lambda x: encode(x, training=False),
    ],
)
def test_nothing_holds_a_score_for_each_pair(attend):
    with Calls() as calls:
        held = temporaries(with_gradients(attend), torch.randn(1, 1, LENGTH, 8))
    assert calls.largest < LENGTH**2 / 8
    assert held < 2 * LENGTH**2


def test_the_scores_of_narrow_heads_are_in_proportion_to_their_keys():
    query, key = torch.randn(64, 4), torch.randn(100_000, 4)
    assert temporaries(attention, query, key, key) < 5 * key.nbytes


@pytest.mark.parametrize("average", [False, True])
def test_the_weights_of_multihead_attention_over_several_tiles(average):
    def attend(x, mask):
        torch.manual_seed(0)
        layer = nn.MultiheadAttention(4, 2, batch_first=True).eval().to(x.device)
        with torch.no_grad():
            return layer(x, x, x, attn_mask=mask, average_attn_weights=average)

    assert_matches_cpu(attend, torch.randn(2, 600, 4), torch.rand(600, 600) > 0.5)


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["aot_eager", "inductor", "npy"])
@pytest.mark.parametrize(("width", "dropout_p"), [(4, 0.0), (2, 0.0), (4, 0.5)])
def test_compiled_attention_is_fused(backend, width, dropout_p):
    def attend(packed, mask):
        query, key, value = packed.permute(2, 0, 3, 1, 4)
        return attention(query, key, value[..., :width], mask > 0, dropout_p) + mask.sum()

    torch.compiler.reset()
    compiled = torch.compile(attend, backend=backend, fullgraph=True, dynamic=True)
    operands = (torch.randn(2, 6, 3, 5, 4), torch.randn(6, 6))
    torch.manual_seed(1)
    expected = on_device(with_gradients(attend), *operands)
    torch.manual_seed(1)
    assert_close(on_device(with_gradients(compiled), *operands), expected)
    with torch.profiler.profile() as profile:
        on_device(with_gradients(compiled), *operands)
    names = [each.key for each in profile.key_averages()]
    assert sum(name.startswith("aten::_scaled_dot_product_f") for name in names) == 2, names


@pytest.mark.slow
def test_equal_compiled_calls_drop_different_weights():
    def difference(x):
        return attention(x, x, x, dropout_p=0.5) - attention(x, x, x, dropout_p=0.5)

    x = torch.randn(2, 3, 7, 8, device="npy", requires_grad=True)
    torch.manual_seed(1)
    expected = difference(x)
    torch.manual_seed(1)
    assert_close(torch.compile(difference, fullgraph=True)(x), expected)
