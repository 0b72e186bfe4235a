"""Route an ATen operator's in-place and foreach overloads to its functional autograd kernel.

PyTorch generates an autograd kernel for each overload, so these overloads would otherwise keep
PyTorch's formula and ignore the schema's.
"""

import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from .. import compat
from ..ops.signature import Arguments, Signature
from .gradients import is_tracked


def register_variants(functional: Signature) -> None:
    name = compat.base_name_of(functional.op)
    key = "AutogradPrivateUse1"
    for form in _overloads(f"{name}_"):
        if _types(form) == _types(functional):
            form.register_autograd(key, functools.partial(_in_place, form, functional))
    for form in (*_overloads(f"_foreach_{name}"), *_overloads(f"_foreach_{name}_")):
        if _loops_over(form, functional):
            form.register_autograd(key, functools.partial(_foreach, form, functional))


def _in_place(form: Signature, functional: Signature, arguments: Arguments) -> Tensor:
    if not is_tracked(arguments.values()):
        return form.call_below_autograd(arguments)
    return _overwrite(functional, dict(zip(functional.names, arguments.values(), strict=True)))


def _foreach(form: Signature, functional: Signature, arguments: Arguments) -> Any:
    if not is_tracked(arguments.values()):
        return form.call_below_autograd(arguments)
    columns = dict(zip(functional.names, arguments.values(), strict=False))
    for name, kind in zip(functional.names, _types(functional), strict=True):
        if kind == "number" and isinstance(columns.get(name), Tensor):  # One scalar for each item.
            columns[name] = columns[name].tolist()
    lengths = {len(column) for column in columns.values() if isinstance(column, list)}
    if len(lengths) != 1:
        raise RuntimeError(f"{form.name}: the lists must have one length, but have {lengths}")
    results = []
    for index in range(lengths.pop()):
        row = {
            name: column[index] if isinstance(column, list) else column
            for name, column in columns.items()
        }
        row = functional.bind((), row)
        results.append(_overwrite(functional, row) if form.written else functional.call(row))
    return None if form.written else results


def _overwrite(functional: Signature, arguments: Arguments) -> Tensor:
    target = arguments[functional.names[0]]
    # The formula may save the old value, also through another argument, as in x.mul_(x).
    old = target.clone()
    result = functional.call(
        {name: old if value is target else value for name, value in arguments.items()}
    )
    if result.shape != target.shape:
        raise RuntimeError(
            f"output with shape {list(target.shape)} doesn't match the broadcast shape "
            f"{list(result.shape)}"
        )
    if not torch.can_cast(result.dtype, target.dtype):
        raise RuntimeError(
            f"result type {result.dtype} can't be cast to the desired output type {target.dtype}"
        )
    return target.copy_(result)


def _overloads(name: str) -> Iterator[Signature]:
    packet = getattr(torch.ops.aten, name, None)
    for overload in packet.overloads() if packet else ():
        op = getattr(packet, overload)
        # TorchScript lists operators of its own here, which the dispatcher does not know.
        if compat.has_kernel(op.name()):
            yield Signature(op)


def _types(signature: Signature) -> list[str]:
    return [str(argument.type) for argument in compat.schema_of(signature.op).arguments]


def _loops_over(form: Signature, functional: Signature) -> bool:
    """Whether each item of a foreach overload is a call of `functional`."""
    given, wanted = _types(form), _types(functional)
    rest = compat.schema_of(functional.op).arguments[len(given) :]
    if "out" in form.names or len(given) > len(wanted):
        return False
    if not all(argument.has_default_value() for argument in rest):
        return False
    takes_numbers = compat.allows_numbers_as_tensors(compat.base_name_of(functional.op))
    for name, kind, item in zip(form.names, given, wanted, strict=False):
        kinds = {item, f"List[{item}]"}
        if item == "Tensor" and takes_numbers:  # x * 2 is mul.Tensor, not mul.Scalar.
            kinds |= {"number", "List[number]"}
        elif item == "number" and takes_numbers and name != "alpha":
            return False
        if kind not in kinds and (name, item) != ("scalars", "number"):
            return False
    return True
