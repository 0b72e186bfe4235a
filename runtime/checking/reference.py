"""Running a call on the CPU."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..ops.registration import CONTRACTS
from ..ops.signature import Arguments, map_tensors
from .call import Call, is_number, with_memory

aten = torch.ops.aten

_WIDER = {
    **dict.fromkeys((torch.float16, torch.bfloat16, torch.float32), torch.float64),
    **dict.fromkeys((torch.complex32, torch.complex64), torch.complex128),
}


def is_random(call: Call) -> bool:
    if call.operator == "native_dropout" or call.before.get("dropout_p") == 0:
        return False
    op = call.signature.op
    return torch.Tag.nondeterministic_seeded in op.tags or any(
        "Generator" in str(argument.type) for argument in op._schema.arguments
    )


def can_reach_cpu(call: Call) -> bool:
    """A custom operator with no tensor and no device argument runs on its own device."""
    return bool(call.snapshots) or any(isinstance(v, torch.device) for v in call.before.values())


def in_double(arguments: Arguments) -> Arguments:
    def widen(tensor: Tensor) -> Tensor:
        if tensor.dtype not in _WIDER:
            return tensor
        return with_memory(tensor, lambda memory: memory.to(_WIDER[tensor.dtype]))

    return {
        name: _WIDER.get(value, value)
        if isinstance(value, torch.dtype)
        else map_tensors(widen, value)
        for name, value in arguments.items()
    }


def perturbed(arguments: Arguments, size: float, generator: torch.Generator) -> Arguments:
    """The arguments, with each floating value moved by up to `size` of itself."""

    def shake(memory: Tensor) -> Tensor:
        return memory * (1 + torch.empty_like(memory).uniform_(-size, size, generator=generator))

    def perturb(tensor: Tensor) -> Tensor:
        is_inexact = tensor.dtype in _WIDER.values() and not is_number(tensor)
        return with_memory(tensor, shake) if is_inexact else tensor

    return {name: map_tensors(perturb, value) for name, value in arguments.items()}


def run_on_cpu(call: Call, arguments: Arguments, actual: dict[str, Any]) -> dict[str, Any]:
    """The CPU's outcome. `actual`, the device's, tells which elements dropout has kept."""
    arguments = {
        name: torch.device("cpu") if isinstance(value, torch.device) else value
        for name, value in arguments.items()
    }
    for name in call.written:
        arguments[name] = map_tensors(lambda t: with_memory(t, Tensor.clone), arguments[name])
    if call.operator == "native_dropout":
        returned = _dropout(actual["result 1"], *arguments.values())
    elif stand_in := _stand_in(call.signature.name):
        returned = stand_in(*arguments.values())
    else:
        if call.operator in ("_softmax", "_log_softmax") and arguments["half_to_float"]:
            dtype = torch.promote_types(arguments["self"].dtype, torch.float32)
            arguments |= {"self": arguments["self"].to(dtype), "half_to_float": False}
        returned = call.signature.call(arguments)
    return call.outcome(arguments, call.signature.unpack(returned))


def _dropout(mask: Tensor, x: Tensor, p: float, train: bool | None) -> tuple[Tensor, Tensor]:
    if train is False or p in (0, 1):
        mask = torch.full_like(mask, train is False or p == 0)
    scale = 1 if train is False or p == 1 else 1 / (1 - p)
    return x * mask * scale, mask


def _stand_in(overload: str) -> Callable[..., Any] | None:
    """For an operator that PyTorch calls on accelerators only, so that the CPU has no kernel."""
    contract = CONTRACTS.get(overload)
    return (contract.on_cpu or contract.composite) if contract else None
