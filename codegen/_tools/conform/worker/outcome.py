"""Make a call on one device and collect what it gave."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from ...._runtime.checking.reference import Change
from .placement import Placement, require_dense
from .trial import LeftOut, Trial, leaves, map_tensors, tensors_in


@dataclass(frozen=True)
class Outcome:
    placement: Placement
    # What the call returned, flattened, by the names that failure messages use.
    results: dict[str, Any]
    # Gradients and a module's buffers, whose strides PyTorch does not promise.
    derived: dict[str, Tensor]
    # <input gradients, inputs> - <output gradients, outputs>. For a random operator such as
    # dropout, it shows whether forward and backward used the same random numbers.
    agreement: Tensor | None = None
    # The forward pass's results, where only the gradients are judged.
    unjudged: Sequence[Any] = ()

    def without(self, names: Container[str]) -> Outcome:
        return replace(
            self,
            results={name: value for name, value in self.results.items() if name not in names},
            derived={name: value for name, value in self.derived.items() if name not in names},
        )


def run(
    trial: Trial,
    device: str,
    change: Change | None = None,
    watch: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext,
) -> Outcome:
    """`watch` is entered around the call and its backward pass, but not around conform's copies."""
    placement = Placement(trial, device, change)
    with watch():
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
    # `trial.differentiate` runs on CPU copies, so that its operators are not counted against the
    # backend.
    copies: list[tuple[Tensor, Tensor]] = []
    outputs = tensors_in(trial.differentiate(_on_cpu(returned, copies)))
    outputs = [output for output in outputs if output.requires_grad]
    if not (outputs and inputs):
        if placement.modules:
            return Outcome(placement, named, buffers)
        raise LeftOut("nothing is differentiable") if device == "cpu" else _no_gradient()

    weights = [_weights(output, index) for index, output in enumerate(outputs)]
    weights = list(map(change, weights)) if change else weights
    on_host = torch.autograd.grad(outputs, [copy for _, copy in copies], weights, allow_unused=True)
    used = [(pair[0], each) for pair, each in zip(copies, on_host, strict=True) if each is not None]
    roots, seeds = [root for root, _ in used], [seed.to(root.device) for root, seed in used]
    with watch():
        gradients = torch.autograd.grad(roots, list(inputs.values()), seeds, allow_unused=True)
    derived = {}
    for (name, tensor), gradient in zip(inputs.items(), gradients, strict=True):
        if gradient is None:
            gradient = torch.zeros(tensor.shape, dtype=tensor.dtype).to(tensor.device)
        require_dense(gradient)
        derived[f"gradient of {name}"] = gradient
    agreement = None
    if trial.draw_many:
        agreement = _dot(list(derived.values()), list(inputs.values())) - _dot(weights, outputs)
    judged = named if placement.modules else {}
    return Outcome(placement, judged, derived | buffers, agreement, results)


def _no_gradient() -> Exception:
    return RuntimeError("no result requires a gradient, though one does on the CPU")


def _on_cpu(tree: Any, copies: list[tuple[Tensor, Tensor]]) -> Any:
    """Copy results to the CPU, detached. Add (result, copy) to `copies` if it requires grad."""

    def copied(result: Tensor) -> Tensor:
        copy = result.detach().cpu()
        if result.requires_grad:
            copies.append((result, copy.requires_grad_()))
        return copy

    if isinstance(tree, tuple) and hasattr(tree, "n_fields"):
        return type(tree)([_on_cpu(item, copies) for item in tree])
    return map_tensors(copied, tree)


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
