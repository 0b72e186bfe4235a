"""Fake kernels, from the schema's `output` rules."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..ops.outputs import Output
from ..ops.signature import Arguments, Signature, tensors_in


def fake_results(
    signature: Signature, arguments: Arguments, rules: Sequence[Any], usual: Output
) -> Any:
    """Give results with the right shapes, strides, dtypes and device, and no values.

    There is a rule for each result that is not an argument. `usual` gives what a rule leaves open.
    """
    device = _device(signature, arguments)

    def allocate(rule: Output | list[Output]) -> Any:
        if isinstance(rule, list):
            return [allocate(item) for item in rule]
        shape, _, layout = usual if rule.shape is None else rule
        dtype = rule.dtype or usual.dtype
        if shape is None or dtype is None:
            raise NotImplementedError(
                f"{signature.name} cannot be traced, because the shape or dtype of a result is "
                "unknown. Give the operator a complete `output` rule in the schema, or a "
                "`dispatch` expression for Meta."
            )
        if isinstance(layout, Tensor):
            return torch.empty_like(layout, dtype=dtype, device=device)
        return torch.empty(shape, dtype=dtype, device=device, memory_format=layout)

    remaining = iter(rules)
    return signature.pack(
        [
            arguments[name] if name else allocate(next(remaining, Output()))
            for name in signature.aliased
        ]
    )


def pointwise_rule(arguments: Arguments, operands: Sequence[str], to_float: bool) -> Output:
    """Ask addition, which broadcasts, promotes and orders strides as all pointwise operators do."""
    tensors = list(tensors_in(arguments.values()))
    total = functools.reduce(torch.add, tensors)
    values = [arguments[name] for name in operands]
    numbers = [value for value in values if isinstance(value, int | float | complex)]
    promoted = [*tensors_in(values), *numbers] or tensors[:1]
    dtype = functools.reduce(torch.add, promoted).dtype  # type: ignore[union-attr]
    if to_float and not (dtype.is_floating_point or dtype.is_complex):
        dtype = torch.get_default_dtype()
    return Output(total.shape, dtype, total)


def _device(signature: Signature, arguments: Arguments) -> torch.device:
    devices = [tensor.device for tensor in tensors_in(arguments.values())]
    if devices:  # A CPU scalar may stand beside the device's tensors.
        return next((device for device in devices if device.type != "cpu"), devices[0])
    device = arguments.get("device")
    return device if isinstance(device, torch.device) else torch.device(signature.op.namespace)
