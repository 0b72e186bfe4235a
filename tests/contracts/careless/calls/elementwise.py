"""Pointwise operators, activations, factories, random numbers, optimizers and quantization."""

import torch
import torch.nn.functional as F

aten = torch.ops.aten


def halves(device, *shape, dtype=torch.float32):
    return torch.full(shape or (2, 4), 0.5, dtype=dtype, device=device)


def ones(device, *shape, dtype=torch.int32):
    return torch.ones(shape or (2, 4), dtype=dtype, device=device)


def learnable(name, device, channels, *rest, grad=()):
    parameters = halves(device, channels), halves(device, channels)
    operator = getattr(aten, f"_fake_quantize_learnable_per_{name}")
    return operator(*grad, halves(device), *parameters, *rest)


def quantize_if_enabled(device, scales, low, high):
    return aten._fake_quantize_per_tensor_affine_cachemask_tensor_qparams(
        halves(device), halves(device, scales), ones(device, 1), ones(device, 1), low, high
    )


def update_scale(device, tracker_dtype):
    tracker = ones(device, 1, dtype=tracker_dtype)
    return torch._amp_update_scale_(halves(device, 1), tracker, halves(device, 1), 2.0, 0.5, 10)


def glu_backward_jvp(device, width):
    x, grad = halves(device), halves(device, 2, width)
    return aten.glu_backward_jvp(x, grad, x, grad, x, 1)


CALLS = [
    lambda d: aten.range(1, 4, device=d),
    lambda d: torch.eye(3, out=torch.empty(0, device=d)),
    lambda d: (ones(d) << ones(d), ones(d) << 1, ones(d) >> ones(d), ones(d) >> 1),
    lambda d: aten._functional_assert_async.msg(ones(d, 1), "", halves(d)),
    lambda d: halves(d).fill_(torch.tensor(2.0, device=d)),
    lambda d: (torch.remainder(2, halves(d)), halves(d).clamp_max(0)),
    lambda d: torch.mvlgamma(halves(d), 1, out=halves(d)),
    lambda d: (torch.bernoulli(halves(d), out=halves(d)), torch.normal(0.0, halves(d))),
    lambda d: (aten._add_relu(halves(d), halves(d)), aten._add_relu.Scalar(halves(d), 1)),
    lambda d: aten.glu_jvp(halves(d, 2, 2), halves(d), halves(d), 1),
    lambda d: glu_backward_jvp(d, 2),
    lambda d: (ones(d).random_(), ones(d).random_(5), torch.randperm(3, device=d)),
    lambda d: (halves(d).bernoulli_(0.5), halves(d).bernoulli_(halves(d))),
    lambda d: (torch.poisson(halves(d)), torch.binomial(halves(d), halves(d))),
    lambda d: torch._standard_gamma_grad(halves(d), torch._standard_gamma(halves(d))),
    lambda d: torch._dirichlet_grad(torch._sample_dirichlet(halves(d)), halves(d), 4 * halves(d)),
    lambda d: update_scale(d, torch.int32),
    lambda d: torch.fake_quantize_per_tensor_affine(halves(d), 0.1, 0, -4, 7),
    lambda d: quantize_if_enabled(d, 1, -4, 7),
    lambda d: torch.fake_quantize_per_channel_affine(halves(d), halves(d, 4), ones(d, 4), 1, 0, 7),
    lambda d: learnable("tensor_affine", d, 1, -4, 7),
    lambda d: learnable("tensor_affine_backward", d, 1, -4, 7, grad=[halves(d)]),
    lambda d: learnable("channel_affine", d, 4, 1, -4, 7),
    lambda d: learnable("channel_affine_backward", d, 4, 1, -4, 7, grad=[halves(d)]),
]

BAD_CALLS = [
    # Factories
    lambda d: torch.arange(0, 1, 0, device=d),
    lambda d: torch.arange(0, 1, -1, device=d),
    lambda d: torch.arange(0, torch.inf, device=d),
    lambda d: aten.range(4, 1, device=d),
    lambda d: torch.linspace(0, 1, -1, out=torch.empty(0, device=d)),
    lambda d: torch.logspace(0, 1000, 3, dtype=torch.int8, device=d),
    lambda d: torch.eye(2, -1, device=d),
    lambda d: torch.tril_indices(-1, 2, device=d),
    lambda d: torch.triu_indices(2, 2, dtype=torch.float32, device=d),
    # Pointwise
    lambda d: halves(d, dtype=torch.float16) ** 1e6,
    lambda d: torch.abs(ones(d), out=halves(d)),
    lambda d: torch.complex(ones(d), ones(d), out=halves(d, dtype=torch.complex64)),
    lambda d: torch.where(halves(d), halves(d), halves(d)),
    lambda d: halves(d).fill_(halves(d)),
    lambda d: halves(d).masked_fill_(ones(d), 0),
    lambda d: ones(d).masked_fill_(ones(d, dtype=torch.bool), 2**40),
    lambda d: halves(d).masked_fill_(ones(d, dtype=torch.bool), halves(d)),
    lambda d: torch._assert_async(ones(d)),
    lambda d: torch.mvlgamma(halves(d), 0, out=halves(d)),
    # Activations
    lambda d: F.threshold(ones(d), 0, 2**40),
    lambda d: aten.rrelu_with_noise(halves(d), halves(d, 3)),
    lambda d: aten.rrelu_with_noise(-halves(d), halves(d), 0.5, 0.1, True),
    lambda d: F.gelu(halves(d), approximate="fast"),
    lambda d: aten.gelu_backward(halves(d), halves(d), approximate="fast"),
    lambda d: aten.mish_backward(halves(d), ones(d)),
    lambda d: aten.glu_backward(halves(d, 1), halves(d, 3), 0),
    lambda d: aten.glu_backward(halves(d, 2, 3), halves(d), 1),
    lambda d: aten.glu_jvp(halves(d, 2, 2), halves(d), halves(d), 2),
    lambda d: glu_backward_jvp(d, 3),
    lambda d: F.hardtanh(ones(d, dtype=torch.uint8)),
    # Random numbers
    lambda d: halves(d).uniform_(1, 0),
    lambda d: halves(d, dtype=torch.float16).uniform_(-6e4, 6e4),
    lambda d: ones(d).random_(0),
    lambda d: ones(d).random_(0, 2**40),
    lambda d: ones(d).random_(-(2**63), None),
    lambda d: torch.randperm(2050, dtype=torch.float16, device=d),
    lambda d: torch.multinomial(halves(d), 5),
    lambda d: halves(d).bernoulli_(2.0),
    lambda d: halves(d).bernoulli_(ones(d)),
    lambda d: torch.native_dropout(halves(d), 2.0, True),
    lambda d: torch.normal(halves(d), -1.0),
    lambda d: torch.normal(0.0, halves(d, dtype=torch.complex64)),
    lambda d: halves(d).normal_(0, -1),
    lambda d: halves(d).log_normal_(0, 0),
    lambda d: halves(d).cauchy_(0, 0),
    lambda d: halves(d).exponential_(0),
    lambda d: halves(d).geometric_(1),
    # Loss scaling
    lambda d: torch._amp_foreach_non_finite_check_and_unscale_([halves(d)], halves(d), halves(d)),
    lambda d: update_scale(d, torch.int64),
    # Quantization
    lambda d: torch.fake_quantize_per_tensor_affine(halves(d), 0.1, 9, -4, 7),
    lambda d: quantize_if_enabled(d, 1, 7, -4),
    lambda d: quantize_if_enabled(d, 2, -4, 7),
    lambda d: torch.fake_quantize_per_channel_affine(halves(d), halves(d, 4), ones(d, 4), 0, 0, 7),
    lambda d: learnable("tensor_affine", d, 1, 7, -4),
    lambda d: learnable("tensor_affine_backward", d, 1, 1, 7, grad=[halves(d)]),
    lambda d: learnable("channel_affine", d, 3, 1, -4, 7),
    lambda d: learnable("channel_affine_backward", d, 4, 1, -4, 7, grad=[halves(d, 3)]),
]

NEEDS_VALUES = {
    "masked_fill.Tensor": "the number in the value tensor does not fit the dtype",
    "multinomial": "a weight is negative or not finite, or a row of them sums to zero",
}
