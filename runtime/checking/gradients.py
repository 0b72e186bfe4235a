"""Checking the gradients of a `fused` call against those of the CPU's composite."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..ops.signature import Arguments, Signature, map_tensors, tensors_in
from ..ops.ways import Tolerance
from .call import Call, on_host
from .comparison import Comparison
from .reference import Change, Values, is_inexact


def gradients_of(
    signature: Signature, arguments: Arguments, run: Callable[[Arguments], Any]
) -> Values:
    """The gradients of the arguments that require one, in a separate graph, for fixed weights."""
    leaves = {
        name: map_tensors(lambda each: each.detach().requires_grad_(each.requires_grad), value)
        for name, value in arguments.items()
    }
    inputs = {
        f"the gradient of {name}" + f"[{index}]" * isinstance(value, list): tensor
        for name, value in leaves.items()
        for index, tensor in enumerate(tensors_in([value]))
        if tensor.requires_grad
    }
    # The program's saved-tensor hooks, as in activation checkpointing, must not see this graph.
    own_hooks = torch.autograd.graph.saved_tensors_hooks(Tensor.detach, lambda saved: saved)
    with torch.enable_grad(), own_hooks:
        results = [each for each in signature.unpack(run(leaves)) if each.requires_grad]
    generator = torch.Generator().manual_seed(0)
    # Every floating dtype holds these exactly.
    weights = [
        (torch.randint(-64, 65, each.shape, generator=generator, device="cpu") / 64).to(each)
        for each in results
    ]
    with own_hooks:
        found = torch.autograd.grad(results, list(inputs.values()), weights, allow_unused=True)
    return {
        name: torch.zeros(tensor.shape, dtype=tensor.dtype, device="cpu") if each is None else each
        for (name, tensor), each in zip(inputs.items(), found, strict=True)
    }


def fault_in_gradients(
    call: Call, actual: Values, stated: Tolerance, rtol: float | None
) -> str | None:
    def on_cpu(change: Change) -> Values:
        def placed(tensor: Tensor) -> Tensor:
            host = tensor.detach().cpu()
            host = change(host) if is_inexact(host.dtype) else host
            return host.requires_grad_(tensor.requires_grad)

        arguments = {name: map_tensors(placed, value) for name, value in call.live.items()}
        return gradients_of(call.signature, arguments, call.signature.call)

    operands = list(tensors_in(call.operands.values()))
    stated = stated.widened(Tolerance(rtol=rtol or 0))
    comparison = Comparison(on_cpu, operands, dict, elementwise=False, chain=True)
    return comparison.fault(on_host(actual), [on_cpu(Tensor.clone)], stated)
