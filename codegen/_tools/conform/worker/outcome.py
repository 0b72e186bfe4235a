"""Make a call on one device and collect what it gave."""

from __future__ import annotations

import functools
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from .placement import Placement, require_dense
from .trial import LeftOut, Trial, leaves, map_leaves, tensors_in


@dataclass(frozen=True)
class Outcome:
    placement: Placement
    # What the call returned, flattened; each under the name that a message gives it.
    results: dict[str, Any]
    # Gradients and a module's buffers, whose strides PyTorch does not promise.
    derived: dict[str, Tensor]
    # One number that depends on the forward and the backward pass having drawn the same.
    agreement: Tensor | None = None

    def without(self, names: Container[str]) -> Outcome:
        return replace(
            self,
            results={name: value for name, value in self.results.items() if name not in names},
            derived={name: value for name, value in self.derived.items() if name not in names},
        )


def run(trial: Trial, device: str, *, precise: bool = False) -> Outcome:
    placement = Placement(trial, device, precise=precise)
    returned = trial.function(*placement.args, **placement.kwargs)
    results = list(leaves(returned))
    if device == "cpu":
        for tensor in tensors_in(results):
            require_dense(tensor)
    names = ["result"] if len(results) == 1 else [f"result {i}" for i in range(len(results))]
    named = dict(zip(names, results, strict=True))
    if trial.differentiate is None:
        return Outcome(placement, named, {})

    inputs = {f"tensor {index}": tensor for index, tensor in enumerate(placement.tensors)}
    buffers: dict[str, Tensor] = {}
    for module in placement.modules:
        inputs.update(module.named_parameters())
        buffers.update(module.named_buffers())
    inputs = {name: tensor for name, tensor in inputs.items() if tensor.requires_grad}
    # The selection is made on the CPU, so that its operators do not count against the backend.
    outputs = tensors_in(trial.differentiate(_on_cpu(returned)))
    outputs = [output for output in outputs if output.requires_grad]
    if not (outputs and inputs):
        if placement.modules:
            return Outcome(placement, named, buffers)
        raise LeftOut("nothing is differentiable") if device == "cpu" else _no_gradient()

    weights = [_weights(output, index) for index, output in enumerate(outputs)]
    gradients = torch.autograd.grad(outputs, list(inputs.values()), weights, allow_unused=True)
    derived = {}
    for (name, tensor), gradient in zip(inputs.items(), gradients, strict=True):
        if gradient is None:
            gradient = torch.zeros(tensor.shape, dtype=tensor.dtype).to(tensor.device)
        require_dense(gradient)
        derived[f"gradient of {name}"] = gradient
    agreement = None
    if trial.draw_many:
        agreement = _dot(list(derived.values()), list(inputs.values())) - _dot(weights, outputs)
    return Outcome(placement, named if placement.modules else {}, derived | buffers, agreement)


def _no_gradient() -> Exception:
    return RuntimeError("no result requires a gradient, though one does on the CPU")


def _on_cpu(tree: Any) -> Any:
    if isinstance(tree, tuple) and hasattr(tree, "n_fields"):
        return type(tree)([_on_cpu(item) for item in tree])
    return map_leaves(lambda leaf: leaf.cpu() if isinstance(leaf, Tensor) else leaf, tree)


@functools.cache
def _weight_pool() -> Tensor:
    # Every floating dtype holds these exactly, so runs in different precisions get the same ones.
    generator = torch.Generator().manual_seed(0)
    return torch.randint(-64, 65, (4099,), generator=generator) / 64


def _weights(output: Tensor, index: int) -> Tensor:
    pool = _weight_pool()
    positions = (torch.arange(output.numel()) + 101 * index) % len(pool)
    weights = pool[positions]
    if output.is_complex():
        weights = torch.complex(weights, pool[-1 - positions])
    return weights.to(output.dtype).view(output.shape)


def _dot(left: Sequence[Tensor], right: Sequence[Tensor]) -> Tensor:
    products = [
        (a.detach().cpu().conj() * b.detach().cpu()).real.sum(dtype=torch.float64)
        for a, b in zip(left, right, strict=True)
    ]
    return torch.stack(products).sum()
