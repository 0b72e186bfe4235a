"""An operator's formula as a step of a fused kernel, with the same bits as in eager mode."""

import functools
import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import sympy
import torch
from torch import SymFloat, SymInt, Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

from ... import compat
from ...compat import OpOverload, ops
from ...config import config
from ...dtypes import name_of
from ...kernels import loading
from ...kernels.declaration import Declaration, Kind
from ...ops.contract import Contract
from ...ops.registration import CONTRACTS
from ...ops.signature import signature_of, tensors_in
from ...ops.ways import Formula
from . import loops
from .serving import Served


class Function(NamedTuple):
    """One result's function in a formula's source, for one dtype."""

    name: str
    definition: str
    """Its source, together with the functions of the formula's other results and all helpers."""
    faults: bool

    @property
    def is_costly(self) -> bool:
        return bool(
            re.search(r"\b(exp|log|a?(sin|cos|tan)|erf|pow|lgamma)[a-z0-9]*\(", self.definition)
        )


FUNCTIONS: dict[str, Function] = {}
"""The functions that this process's graphs have used, by name."""


def stored(dtype: torch.dtype) -> torch.dtype:
    """The dtype in which a kernel gets a tensor of `dtype`."""
    return torch.int32 if config.narrows_int64 and dtype == torch.int64 else dtype


def type_name(dtype: torch.dtype) -> str:
    """The C type of `dtype`, as fused.h spells it."""
    return name_of(stored(dtype)).capitalize()


def fits(number: Any, dtype: torch.dtype, *, is_size: bool = False) -> bool:
    """Whether `dtype` holds `number`. If not, the eager operator must refuse it or wrap it."""
    if isinstance(number, torch.SymBool):
        return True
    if isinstance(number, SymInt | SymFloat):
        is_held = is_size or stored(dtype) == torch.int64
        return dtype.is_floating_point or (isinstance(number, SymInt) and is_held)
    if not isinstance(number, int | float):
        return False
    if dtype.is_floating_point:
        return not math.isfinite(number) or abs(number) <= torch.finfo(dtype).max
    if dtype == torch.bool:
        return isinstance(number, int) and number in (0, 1)
    limits = torch.iinfo(stored(dtype))
    return isinstance(number, int) and limits.min <= number <= limits.max


def formula_loop(op: OpOverload, call: Served, results: list[Tensor]) -> Callable[..., Any] | None:
    """The lowering of a call that a formula serves, or None if it should stay a call."""
    way, dtype, given = call.way, call.dtype, call.arguments
    assert isinstance(way, Formula) and loading.loader
    tensors = list(tensors_in(given.values()))
    if all(each.is_cpu for each in tensors) or not _has_their_shape(results, tensors):
        return None
    declared = loading.loader.sources.declaration(way.function)
    types = [each.dtype for each in declared.parameters if each.kind is Kind.TENSOR]
    dtypes = [getattr(torch, each) if each else dtype for each in types]
    wanted = dict(zip(way.tensors, dtypes[len(results) :], strict=True))
    wanted |= dict.fromkeys(way.numbers, dtype)
    compares = CONTRACTS.get(call.operator.name, Contract()).compares
    for name, each in wanted.items():
        if not _can_take(given[name], each):
            return None
        # As in eager mode, a scalar is not rounded to a half dtype, except in a comparison.
        is_lone = not isinstance(given[name], Tensor) or given[name].dim() == 0
        if each.is_floating_point and is_lone and not (compares or results[0].dtype == torch.bool):
            wanted[name] = torch.promote_types(each, torch.float32)
    if any(isinstance(given[name], torch.SymBool) for name, _ in way.tests):
        return None
    options = tuple(
        given[name] is None if value is None else given[name] == value for name, value in way.tests
    )
    names = _define(way.function, declared, dtype, options, len(results))
    outputs = [*zip(names, dtypes, (each.dtype for each in results), strict=False)]
    return functools.partial(_lower, op, results[0].device, wanted, outputs)


def _has_their_shape(results: list[Tensor], tensors: list[Tensor]) -> bool:
    """Whether the results have the broadcast shape. A custom `output` rule may give another."""
    shape = tuple(torch.broadcast_shapes(*(each.shape for each in tensors)))
    return all(statically_known_true(sym_eq(tuple(each.shape), shape)) for each in results)


def _can_take(value: Any, dtype: torch.dtype) -> bool:
    if not isinstance(value, Tensor):
        return value is None or fits(value, dtype)
    is_exact = not value.is_floating_point() and stored(dtype) == dtype
    return not value.is_cpu or dtype.is_floating_point or is_exact


def _lower(
    op: OpOverload,
    device: torch.device,
    wanted: dict[str, torch.dtype],
    outputs: list[tuple[str, torch.dtype, torch.dtype]],
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    given = signature_of(op.name()).bind(args, kwargs)
    tensors = {
        name: each if each.get_device() == device else loops.host_scalar(each)
        for name, each in given.items()
        if hasattr(each, "make_loader")
    }
    loops.limit_reads([*tensors.values()])
    expanded = compat.lowerings[torch.ops.aten.broadcast_tensors.default](*tensors.values())
    loads = {name: each.make_loader() for name, each in zip(tensors, expanded, strict=True)}

    def operand(name: str, dtype: torch.dtype, at: Sequence[Any]) -> Any:
        if name in loads:
            return loops.call(loops.CAST, dtype, loads[name](at))
        if isinstance(given[name], sympy.Basic):
            return ops.index_expr(given[name], dtype)
        return ops.constant(0 if given[name] is None else given[name], dtype)

    def element(function: str, computed: torch.dtype, dtype: torch.dtype, at: Any) -> Any:
        value = loops.call(function, computed, *(operand(*each, at) for each in wanted.items()))
        return loops.call(loops.CAST, dtype, value)

    results = tuple(
        loops.pointwise(device, each[-1], expanded[0].get_size(), functools.partial(element, *each))
        for each in outputs
    )
    # Store a costly result, or Inductor recomputes it for each use and each broadcast element.
    if FUNCTIONS[outputs[0][0]].is_costly:
        for each in results:
            each.realize()
    return results if len(results) > 1 else results[0]


def _define(
    kernel: str, declared: Declaration, dtype: torch.dtype, options: tuple[bool, ...], count: int
) -> list[str]:
    """Copy the functions from the operator's own source, for one dtype and under new names."""
    assert loading.loader
    source = loading.loader.sources.text(kernel).partition("#ifdef KERNEL_")[0]
    source = re.split(r"(?m)^(?=// \S+::\S+, from )", source)[-1]
    stem = kernel.removeprefix("formulas/").removesuffix(".map")
    bits = [str(int(each)) for each in options]
    prefix = "_".join(filter(None, ["op", stem, name_of(stored(dtype)), "".join(bits)]))
    defined = re.findall(r"(?m)^(?:INLINE \w+|#define) (\w+)", source)
    renamed = {name: f"{prefix}_{name}".removesuffix("_formula") for name in defined}
    renamed |= dict(zip(declared.options, bits, strict=True))

    def rename(word: re.Match[str]) -> str:
        return renamed.get(word[0]) or re.sub(r"^T(?=_|$)", type_name(dtype), word[0])

    first, _, code = source.partition("\n")
    definition = "\n".join([first, re.sub(r"\w+", rename, code)])
    faults = any(each.kind is Kind.FAULT for each in declared.parameters)
    names = [renamed[f"formula{index if count > 1 else ''}"] for index in range(count)]
    FUNCTIONS.update({name: Function(name, definition, faults) for name in names})
    return names
