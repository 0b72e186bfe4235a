"""The work of `workloads.py`, in tinygrad. The caller waits for the device."""

from collections.abc import Callable

import torch
import workloads
from backendgen._tools.bench.meters import Work
from tinygrad import Context, Tensor, nn


def _copy_of(tensor: torch.Tensor) -> Tensor:
    return Tensor(tensor.numpy()).realize()


def matmul() -> Work:
    a, b = map(_copy_of, torch.randn(2, 512, 512))
    return lambda: (a @ b).realize()


def pointwise(name: str) -> Work:
    x, y, u = map(_copy_of, workloads.pointwise_operands())
    return lambda: workloads.POINTWISE[name](x, y, u).realize()


def _training_step(model: object, loss: Callable[[], Tensor]) -> Work:
    optimizer = nn.optim.Adam(nn.state.get_parameters(model))

    def work() -> None:
        with Context(TRAINING=1):
            optimizer.zero_grad()
            loss().backward()
            optimizer.step()

    return work


def mlp_step() -> Work:
    first, second = layers = [nn.Linear(784, 256), nn.Linear(256, 10)]
    inputs, targets = _copy_of(torch.randn(64, 784)), _copy_of(torch.randint(10, (64,)).int())
    return _training_step(
        layers, lambda: second(first(inputs).relu()).sparse_categorical_crossentropy(targets)
    )


class _EncoderLayer:
    """PyTorch's, with its defaults: the sequence first, norms last, and dropout in four places."""

    DROPOUT = 0.1

    def __init__(self, width: int, heads: int, hidden: int) -> None:
        self.heads = heads
        self.project_in, self.project_out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.expand, self.contract = nn.Linear(width, hidden), nn.Linear(hidden, width)
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)

    def __call__(self, x: Tensor) -> Tensor:
        length, batch, _ = x.shape
        query, key, value = (
            each.reshape(length, batch, self.heads, -1).permute(1, 2, 0, 3)
            for each in self.project_in(x).chunk(3, -1)
        )
        attended = query.scaled_dot_product_attention(key, value, dropout_p=self.DROPOUT)
        attended = self.project_out(attended.permute(2, 0, 1, 3).reshape(x.shape))
        x = self.norm1(x + attended.dropout(self.DROPOUT))
        hidden = self.expand(x).relu().dropout(self.DROPOUT)
        return self.norm2(x + self.contract(hidden).dropout(self.DROPOUT))


def encoder_step() -> Work:
    model = _EncoderLayer(128, 4, 256)
    inputs, targets = map(_copy_of, torch.randn(2, 8, 64, 128))
    return _training_step(model, lambda: (model(inputs) - targets).square().mean())
