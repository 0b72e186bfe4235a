"""Fake kernels, from the schema's `output` rules."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import compat
from ..ops.outputs import Output
from ..ops.signature import Arguments, Signature, tensors_in
from .probes import pointwise_dtypes

_DIMENSIONS_OF_FORMAT = {torch.channels_last: 4, torch.channels_last_3d: 5}


def fake_results(signature: Signature, arguments: Arguments, rules: Sequence[Any]) -> Any:
    """Give results with the right shapes, strides, dtypes and device, and no values.

    There is a rule for each result that is not an argument.
    """
    device = _device(signature, arguments)

    def allocate(rule: Output | list[Output]) -> Any:
        if isinstance(rule, list):
            return [allocate(item) for item in rule]
        shape, dtype, layout = rule
        if shape is None or dtype is None:
            raise _untraceable(signature)
        if isinstance(layout, Tensor):
            return torch.empty_like(layout, dtype=dtype, device=device)
        sizes = [torch.library.get_ctx().new_dynamic_size() if n is None else n for n in shape]
        if _DIMENSIONS_OF_FORMAT.get(layout) != len(sizes):  # type: ignore[arg-type]
            layout = torch.contiguous_format
        return torch.empty(sizes, dtype=dtype, device=device, memory_format=layout)

    remaining = iter(rules)
    results = []
    for name, kind in zip(signature.aliased, result_types(signature), strict=True):
        if "Tensor" not in kind:
            raise NotImplementedError(
                f"{signature.name} cannot be traced, because only its kernel knows a result that "
                "is not a tensor. Give the operator a `dispatch` expression for Meta."
            )
        result = arguments[name] if name else allocate(next(remaining, Output()))
        if isinstance(result, list) != ("List" in kind):
            raise _untraceable(signature)
        results.append(result)
    return signature.pack(results)


def result_types(signature: Signature) -> list[str]:
    return [str(result.type) for result in compat.schema_of(signature.op).returns]


def pointwise_rules(
    signature: Signature,
    arguments: Arguments,
    rules: Sequence[Any],
    operands: Sequence[str],
    to_float: bool,
    gives_promoted: bool,
) -> list[Any]:
    """Fill in the shapes and dtypes that a pointwise operator's `output` rules leave open.

    A result's dtype need not be the promoted one: a kernel may divide integers, or compare. So
    unless `gives_promoted`, the kernel is probed.
    """
    if signature.written and all(signature.aliased):
        return []
    tensors = list(tensors_in(arguments.values()))
    devices = {str(each.device) for each in tensors if each.dim() or each.device.type != "cpu"}
    if len(devices) > 1:
        raise RuntimeError(
            f"{signature.name} expected all tensors to be on the same device, but found "
            f"{' and '.join(sorted(devices))}."
        )
    rules = rules or [Output()] * signature.result_count
    kinds = result_types(signature)
    probed = None
    is_open = any(isinstance(rule, Output) and rule.dtype is None for rule in rules)
    if is_open and not gives_promoted:
        probed = pointwise_dtypes(signature, arguments)
    completed = []
    for index, rule in enumerate(rules):
        if isinstance(rule, Output) and "List" not in kinds[index]:
            found = rule.dtype or (probed[index] if probed else None)
            rule = Output(
                rule.shape, found or promoted_dtype(arguments, operands, to_float), rule.layout
            )
            if rule.shape is None:
                rule = _broadcast(tensors, rule)
        completed.append(rule)
    return completed


def _broadcast(tensors: list[Tensor], rule: Output) -> Output:
    shape = torch.broadcast_shapes(*(tensor.shape for tensor in tensors))
    if all(map(compat.is_known_contiguous, tensors)):
        return Output(shape, rule.dtype, rule.layout)
    strides = compat.elementwise_strides(*(tensor.expand(shape) for tensor in tensors))
    return Output(shape, rule.dtype, tensors[0].new_empty_strided(shape, strides))


def promoted_dtype(
    arguments: Arguments, operands: Sequence[str], to_float: bool
) -> torch.dtype | None:
    values = [arguments[name] for name in operands]
    numbers = [
        value
        for value in values
        if isinstance(value, int | float | complex | torch.SymInt | torch.SymFloat)
    ]
    promoted = [*tensors_in(values), *numbers] or list(tensors_in(arguments.values()))[:1]
    if not promoted:
        return None
    kind = compat.PromotionKind.INT_TO_FLOAT if to_float else compat.PromotionKind.DEFAULT
    return compat.elementwise_dtypes(*promoted, type_promotion_kind=kind)[1]


def _untraceable(signature: Signature) -> NotImplementedError:
    return NotImplementedError(
        f"{signature.name} cannot be traced, because the shape or dtype of a result is unknown. "
        "Give the operator a complete `output` rule in the schema, or a `dispatch` expression "
        "for Meta."
    )


def _device(signature: Signature, arguments: Arguments) -> torch.device:
    devices = [tensor.device for tensor in tensors_in(arguments.values())]
    if devices:  # A CPU scalar may stand beside the device's tensors.
        return next((device for device in devices if device.type != "cpu"), devices[0])
    return requested_device(signature, arguments)


def requested_device(signature: Signature, arguments: Arguments) -> torch.device:
    """Where a call with no tensor runs."""
    devices = [value for value in arguments.values() if isinstance(value, torch.device)]
    return devices[-1] if devices else torch.device(signature.op.namespace)
