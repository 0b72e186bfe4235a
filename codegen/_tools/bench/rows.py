"""The calls that `bench` measures.

Each row is a function of a scale `n`, which multiplies the batch size, or for attention the
sequence length. It makes CPU tensors. If one requires a gradient, the row includes backward.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, bfloat16, complex64, float16, float32, rand, randint, randn
from torch.nn import functional
from torch.optim.adamw import adamw


class Call:
    def __init__(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        self.function, self.args, self.kwargs = function, args, kwargs


def _leaf(*shape: int, dtype: torch.dtype = float32) -> Tensor:
    return randn(shape, dtype=dtype, requires_grad=True)


def _tokens(n: int, dtype: torch.dtype = float32) -> Tensor:
    return randn(4 * n, 512, 768, dtype=dtype)


def _images(n: int) -> Tensor:
    return _leaf(8 * n, 64, 56, 56)


def _positive_definite(*shape: int) -> Tensor:
    factor = randn(shape)
    return factor @ factor.mT + shape[-1] * torch.eye(shape[-1])


def _adamw_step(parameters: list[Tensor], *state: list[Tensor], fused: bool) -> list[Tensor]:
    gradients, means, squares, steps = state
    adamw(
        *(parameters, gradients, means, squares, [], steps),
        lr=1e-3,
        beta1=0.9,
        beta2=0.999,
        eps=1e-8,
        weight_decay=0.01,
        fused=fused,
        amsgrad=False,
        maximize=False,
    )
    return parameters


def _adamw(n: int) -> Call:
    shapes = [(768, 768), (768,)] * 2 * n
    lists = ([rand(shape) for shape in shapes] for _ in range(4))
    return Call(_adamw_step, *lists, [torch.zeros(()) for _ in shapes], fused=True)


def _ctc_loss(n: int) -> Call:
    batch = 16 * n
    scores = randn(200, batch, 32).log_softmax(2).requires_grad_()
    return Call(
        functional.ctc_loss, scores, randint(1, 32, (batch, 40)), (200,) * batch, (40,) * batch
    )


_attention = functional.scaled_dot_product_attention

ROWS: dict[str, Callable[[int], Call]] = {
    # Pointwise, and casts
    "add.broadcast": lambda n: Call(torch.add, _tokens(n), randn(768)),
    "mul.bfloat16": lambda n: Call(torch.mul, _tokens(n, bfloat16), _tokens(n, bfloat16)),
    "remainder": lambda n: Call(torch.remainder, _tokens(n), 0.7),
    "erfinv": lambda n: Call(torch.erfinv, rand(1_000_000 * n)),
    "to.float16": lambda n: Call(Tensor.to, _tokens(n), float16),
    "cat.transposed": lambda n: Call(torch.cat, [_tokens(n).mT, _tokens(n).mT], 1),
    # Activations
    "gelu.backward": lambda n: Call(functional.gelu, _leaf(512 * n, 3072)),
    "silu.float16.backward": lambda n: Call(functional.silu, _leaf(512 * n, 3072, dtype=float16)),
    "hardswish.backward": lambda n: Call(functional.hardswish, _images(n)),
    # Reductions and scans
    "sum.columns.bfloat16": lambda n: Call(torch.sum, _tokens(n, bfloat16), (0, 1)),
    "var_mean": lambda n: Call(torch.var_mean, _tokens(n), -1),
    "sum.short_rows": lambda n: Call(torch.sum, randn(500_000 * n, 3), 1),
    "median": lambda n: Call(torch.median, _tokens(n), -1),
    "cumsum": lambda n: Call(torch.cumsum, randn(32 * n, 50257), 1),
    "logcumsumexp.complex64": lambda n: Call(
        torch.logcumsumexp, randn(4 * n, 16384, dtype=complex64), 1
    ),
    # Sorting
    "sort.stable.int64": lambda n: Call(torch.sort, randint(64, (500_000 * n,)), stable=True),
    "topk.short_rows.bfloat16": lambda n: Call(torch.topk, randn(16384 * n, 64, dtype=bfloat16), 2),
    "kthvalue": lambda n: Call(torch.kthvalue, randn(2_000_000 * n), 1_000_000 * n),
    "unique": lambda n: Call(torch.unique, randint(50257, (500_000 * n,)), return_inverse=True),
    # Indexing and scatter
    "index.mask": lambda n: Call(Tensor.__getitem__, _tokens(n), _tokens(n) > 0),
    "gather.backward": lambda n: Call(
        torch.gather, _leaf(1024 * n, 1024), 1, randint(1024, (1024 * n, 512))
    ),
    "index_add_.float16": lambda n: Call(
        Tensor.index_add_,
        torch.zeros(32768 * n, 512, dtype=float16),
        0,
        randint(32768 * n, (4,)),
        randn(4, 512, dtype=float16),
    ),
    "index_put.accumulate": lambda n: Call(
        torch.index_put,
        randn(10_000 * n, 64),
        [randint(10_000 * n, (50_000 * n,))],
        randn(50_000 * n, 64),
        accumulate=True,
    ),
    "scatter_add": lambda n: Call(
        torch.scatter_add,
        randn(10_000 * n, 64),
        0,
        randint(10_000 * n, (25_000 * n, 1)).repeat(1, 64),
        randn(25_000 * n, 64),
    ),
    # Embeddings
    "embedding.bfloat16.backward": lambda n: Call(
        functional.embedding, randint(32000, (4 * n, 512)), _leaf(32000, 512, dtype=bfloat16)
    ),
    "embedding_bag.mean": lambda n: Call(
        functional.embedding_bag, randint(10_000, (2000 * n, 100)), randn(10_000, 512)
    ),
    "embedding_bag.max.backward": lambda n: Call(
        functional.embedding_bag, randint(10_000, (2000 * n, 20)), _leaf(10_000, 128), mode="max"
    ),
    # Norms, softmax and losses
    "layer_norm.backward": lambda n: Call(
        functional.layer_norm, _tokens(n).requires_grad_(), (768,), _leaf(768), _leaf(768)
    ),
    "layer_norm.bfloat16": lambda n: Call(
        functional.layer_norm, _tokens(n, bfloat16), (768,), *randn(2, 768, dtype=bfloat16)
    ),
    "batch_norm.backward": lambda n: Call(
        functional.batch_norm, _images(n), randn(64), rand(64), _leaf(64), _leaf(64), training=True
    ),
    "group_norm.backward": lambda n: Call(
        functional.group_norm, _leaf(n, 320, 64, 64), 32, _leaf(320), _leaf(320)
    ),
    "softmax.float16.backward": lambda n: Call(
        torch.softmax, _leaf(n, 12, 512, 512, dtype=float16), -1
    ),
    "cross_entropy.backward": lambda n: Call(
        functional.cross_entropy, _leaf(64 * n, 50257), randint(50257, (64 * n,))
    ),
    "ctc_loss.backward": _ctc_loss,
    # Attention
    "attention.causal.backward": lambda n: Call(
        _attention, *(_leaf(1, 12, 512 * n, 64) for _ in range(3)), is_causal=True
    ),
    "attention.decoding.bfloat16": lambda n: Call(
        _attention,
        randn(1, 32, 1, 128, dtype=bfloat16),
        *(randn(1, 8, 2048 * n, 128, dtype=bfloat16) for _ in range(2)),
        enable_gqa=True,
    ),
    # Only the keys grow: ten times the queries as well would take minutes.
    "attention.long": lambda n: Call(
        _attention, randn(1, 12, 4096, 16), *(randn(1, 12, 4096 * n, 16) for _ in range(2))
    ),
    # Convolution, pooling and resampling
    "conv2d.backward": lambda n: Call(
        functional.conv2d, _images(n), _leaf(64, 64, 3, 3), padding=1
    ),
    "conv2d.depthwise": lambda n: Call(
        functional.conv2d, randn(4 * n, 144, 56, 56), randn(144, 1, 3, 3), padding=1, groups=144
    ),
    "conv1d.long_filter": lambda n: Call(
        functional.conv1d, randn(1, 1, 100_000 * n), randn(1, 1, 1000)
    ),
    "max_pool2d.backward": lambda n: Call(
        functional.max_pool2d, _leaf(4 * n, 64, 112, 112), 3, 2, 1
    ),
    "max_pool1d.long_window": lambda n: Call(
        functional.max_pool1d, randn(1, 1, 100_000 * n), 1000, 1, return_indices=True
    ),
    "adaptive_avg_pool2d.backward": lambda n: Call(
        functional.adaptive_avg_pool2d, _leaf(8 * n, 256, 20, 20), 6
    ),
    "pad.reflect.backward": lambda n: Call(functional.pad, _images(n), (3, 3, 3, 3), "reflect"),
    "interpolate.bilinear.backward": lambda n: Call(
        functional.interpolate, _leaf(2 * n, 64, 64, 64), scale_factor=2, mode="bilinear"
    ),
    "grid_sample.backward": lambda n: Call(
        functional.grid_sample,
        _leaf(2 * n, 32, 128, 128),
        (2 * rand(2 * n, 128, 128, 2) - 1).requires_grad_(),
        align_corners=False,
    ),
    # Linear algebra and Fourier transforms
    "linear.backward": lambda n: Call(
        functional.linear, _leaf(512 * n, 768), _leaf(3072, 768), _leaf(3072)
    ),
    "linear.decoding.bfloat16": lambda n: Call(
        functional.linear, randn(1, 4096, dtype=bfloat16), randn(4096 * n, 4096, dtype=bfloat16)
    ),
    "inv.3x3": lambda n: Call(torch.linalg.inv, _positive_definite(30_000 * n, 3, 3)),
    "solve": lambda n: Call(torch.linalg.solve, randn(n, 1024, 1024), randn(n, 1024, 16)),
    "cdist.manhattan": lambda n: Call(torch.cdist, randn(1024 * n, 64), randn(1024, 64), 1),
    "svd": lambda n: Call(torch.linalg.svd, randn(n, 512, 256), full_matrices=False),
    "stft": lambda n: Call(
        torch.stft,
        randn(4 * n, 160_000),
        400,
        160,
        400,
        torch.hann_window(400),
        return_complex=True,
    ),
    # Random numbers and optimizers
    "dropout.backward": lambda n: Call(functional.dropout, _tokens(n).requires_grad_(), 0.1),
    "normal_": lambda n: Call(Tensor.normal_, _tokens(n)),
    "adamw.fused": _adamw,
}
