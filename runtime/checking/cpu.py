"""Repeating an observed call on the CPU, and comparing the device's outcome with the CPU's."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from .. import compat
from ..ops.registration import CONTRACTS
from ..ops.signature import Arguments, map_tensors, tensors_in
from ..ops.ways import Tolerance
from .attention import expected_attention, is_attention
from .call import Call, is_number, with_memory
from .comparison import Comparison
from .freedoms import INEXACT_ON_THE_CPU, defining
from .reference import Change, Values, in_double, is_inexact, precise_dtype


class NoReference(Exception):
    """The CPU cannot tell what this call should give."""


def is_random(call: Call) -> bool:
    if call.operator == "native_dropout" or is_attention(call) or call.before.get("dropout_p") == 0:
        return False
    op = call.signature.op
    return torch.Tag.nondeterministic_seeded in op.tags or any(
        "Generator" in str(argument.type) for argument in compat.schema_of(op).arguments
    )


def can_reach_cpu(call: Call) -> bool:
    """A custom operator with no tensor and no device argument always runs on the device."""
    return bool(call.snapshots) or any(isinstance(v, torch.device) for v in call.before.values())


def fault_in(call: Call, actual: Values, stated: Tolerance, rtol: float | None) -> str | None:
    """Say how the device's outcome is wrong, if it is."""
    if call.signature.op.namespace == "aten":
        return _fault_in(call, actual, stated, rtol)
    # A custom operator may draw random numbers without being tagged. If it advances the CPU's
    # generator, its results cannot be compared, and the generator is restored for the program.
    state = torch.get_rng_state()
    fault = _fault_in(call, actual, stated, rtol)
    if torch.equal(state, torch.get_rng_state()):
        return fault
    torch.set_rng_state(state)
    raise NoReference


def _fault_in(call: Call, actual: Values, stated: Tolerance, rtol: float | None) -> str | None:
    def run(change: Change) -> Values:
        return _run(call, _changed(call.before, change), actual)

    ours = dict(_flattened(actual))
    try:
        expected = _run(call, call.before, actual)
    except Exception as error:
        if isinstance(error, IndexError) or "out of bounds" in str(error):
            return f"it accepted arguments that the CPU refuses: {error}"
        try:
            expected = {
                name: _like(value, ours.get(name)) for name, value in run(in_double).items()
            }
        except Exception:
            raise NoReference from error
    operands = list(tensors_in(call.operands.values()))
    if call.operator in INEXACT_ON_THE_CPU and operands[0].dtype is torch.float64:
        stated = stated.widened(INEXACT_ON_THE_CPU[call.operator])
    comparison = Comparison(
        run,
        operands,
        functools.partial(defining, call.operator, (), call.before),
        elementwise=torch.Tag.pointwise in call.signature.op.tags or call.operator == "copy",
        rtol=rtol,
    )
    return comparison.fault(ours, [expected], stated)


def _like(value: Any, model: Any) -> Any:
    are_tensors = isinstance(value, Tensor) and isinstance(model, Tensor)
    return value.to(model.dtype) if are_tensors else value


def _changed(arguments: Arguments, change: Change) -> Arguments:
    def changed(tensor: Tensor) -> Tensor:
        is_operand = is_inexact(tensor.dtype) and not is_number(tensor)
        return with_memory(tensor, change) if is_operand else tensor

    return {
        name: precise_dtype(value)
        if isinstance(value, torch.dtype)
        else map_tensors(changed, value)
        for name, value in arguments.items()
    }


def _flattened(outcome: Values) -> Iterator[tuple[str, Any]]:
    for name, value in outcome.items():
        if isinstance(value, list | tuple):
            yield f"the length of {name}", len(value)
            yield from _flattened({f"{name}[{index}]": item for index, item in enumerate(value)})
        else:
            yield name, value


def _run(call: Call, arguments: Arguments, actual: Values) -> Values:
    """The CPU's outcome. `actual`, the device's, tells which elements dropout has kept."""
    arguments = {
        name: torch.device("cpu") if isinstance(value, torch.device) else value
        for name, value in arguments.items()
    }
    for name in call.written:
        arguments[name] = map_tensors(lambda t: with_memory(t, Tensor.clone), arguments[name])
    if call.operator == "native_dropout":
        returned: Any = _dropout(actual["result 1"], *arguments.values())
    elif is_attention(call):
        returned = expected_attention(call, arguments, actual)
    elif stand_in := _stand_in(call.signature.name):
        returned = stand_in(*arguments.values())
    else:
        if call.operator in ("_softmax", "_log_softmax") and arguments["half_to_float"]:
            dtype = torch.promote_types(arguments["self"].dtype, torch.float32)
            arguments |= {"self": arguments["self"].to(dtype), "half_to_float": False}
        returned = call.signature.call(arguments)
    return dict(_flattened(call.outcome(arguments, call.signature.unpack(returned))))


def _dropout(mask: Tensor, x: Tensor, p: float, train: bool | None) -> tuple[Tensor, Tensor]:
    if train is False or p in (0, 1):
        mask = torch.full_like(mask, train is False or p == 0)
    scale = 1 if train is False or p == 1 else 1 / (1 - p)
    return x * mask * scale, mask


def _stand_in(overload: str) -> Callable[..., Any] | None:
    """The contract's CPU version of an operator that PyTorch has only for accelerators."""
    contract = CONTRACTS.get(overload)
    return (contract.on_cpu or contract.composite) if contract else None
