"""Which of the ATen operators tagged `core` have a kernel for the device."""

from __future__ import annotations

from typing import Any

import torch

from ...._schema.contracts import stated_contracts
from ..model import CoreOperator

_COMPOSITE_KEYS = (
    "CompositeImplicitAutograd",
    "CompositeExplicitAutograd",
    "CompositeExplicitAutogradNonFunctional",
)


def core_operators() -> tuple[CoreOperator, ...]:
    names = sorted(n for n in torch._C._dispatch_get_all_op_names() if n.startswith("aten::"))
    return tuple(_describe(name) for name in names if torch.Tag.core in _overload(name).tags)


def _describe(name: str) -> CoreOperator:
    forms = [name] if _has_kernel(name, "PrivateUse1") else _forms(name)
    missing = [form for form in forms if _needs_kernel(form)]
    contract = stated_contracts().find([name])
    if contract and contract.reaches and not _has_kernel(name, "PrivateUse1"):
        forms.append(f"aten::{contract.reaches}")
        if not _has_kernel(forms[-1], "PrivateUse1"):
            missing.append(forms[-1])
    return CoreOperator(name, tuple(forms), tuple(missing))


def _forms(name: str) -> list[str]:
    """The operator with its in-place and out= forms, one of which its composite may call."""
    base = name.removeprefix("aten::").partition(".")[0]
    packets = [getattr(torch.ops.aten, packet, None) for packet in (base, f"{base}_")]
    overloads = [getattr(p, overload) for p in packets if p for overload in p.overloads()]
    wanted = _inputs(_overload(name))
    return [
        overload.name()
        for overload in overloads
        if _inputs(overload) == wanted and torch._C._dispatch_has_kernel(overload.name())
    ]


def _inputs(overload: Any) -> list[tuple[str, str]]:
    tensor_options = ("dtype", "layout", "device", "pin_memory")
    return [
        (argument.name, str(argument.type))
        for argument in overload._schema.arguments
        if not argument.is_out and argument.name not in tensor_options
    ]


def _needs_kernel(name: str) -> bool:
    return not any(_has_kernel(name, key) for key in ("PrivateUse1", *_COMPOSITE_KEYS))


def _has_kernel(name: str, key: str) -> bool:
    return torch._C._dispatch_has_kernel_for_dispatch_key(name, key)


def _overload(name: str) -> Any:
    base, _, overload = name.removeprefix("aten::").partition(".")
    return getattr(getattr(torch.ops.aten, base), overload or "default")
