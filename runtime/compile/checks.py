"""Checking a custom operator's real results against the fake ones that a graph was traced with.

A graph leaves out any cast or copy that the fake result did not need, so a mismatch would silently
give wrong values.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.fx import Graph
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from .. import compat
from ..dispatch.definitions import UNENFORCED
from ..dispatch.probes import untraced


class _Geometry(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: torch.dtype
    device: torch.device


def check_custom_operators(graph: Graph) -> None:
    for op in UNENFORCED:
        for node in graph.find_nodes(op="call_function", target=op):
            node.target = as_traced(op)


@functools.cache
def as_traced(op: compat.OpOverload) -> Callable[..., Any]:
    """Call `op`. Its results get their fake strides, and any other difference is an error."""

    def checked(*args: Any, **kwargs: Any) -> Any:
        described = _describe((args, list(kwargs.values())))
        expected = _fake_results(op, described, tuple(kwargs), torch.get_default_dtype())
        return _fitted(op, op(*args, **kwargs), expected)

    return checked


def _describe(value: Any) -> Any:
    if isinstance(value, Tensor):
        return _Geometry(value.shape, value.stride(), value.dtype, value.device)
    if isinstance(value, list | tuple):
        return tuple(map(_describe, value))
    # The type is part of the cache key, since 1 and 1.0 compare equal.
    return _Constant(None if isinstance(value, torch.Generator) else value, type(value))


class _Constant(NamedTuple):
    value: Any
    kind: type


@functools.lru_cache(maxsize=1024)
def _fake_results(
    op: compat.OpOverload, described: Any, keywords: tuple[str, ...], _default_dtype: torch.dtype
) -> Any:
    def make(value: Any) -> Any:
        if isinstance(value, _Geometry):
            shape, strides, dtype, device = value
            return torch.empty_strided(shape, strides, dtype=dtype, device=device)
        if isinstance(value, _Constant):
            return torch.Generator() if value.kind is torch.Generator else value.value
        return list(map(make, value))

    def trace() -> Any:
        with compat.FakeTensorMode(shape_env=ShapeEnv()):
            args, values = make(described)
            return _describe(op(*args, **dict(zip(keywords, values, strict=True))))

    return untraced(trace)


def _fitted(op: compat.OpOverload, result: Any, fake: Any) -> Any:
    if isinstance(fake, _Constant):
        if isinstance(result, Tensor) or (_is_known(fake.value) and result != fake.value):
            raise _disagreement(op, result, fake)
        return result
    if not isinstance(fake, _Geometry):
        if not isinstance(result, list | tuple) or len(result) != len(fake):
            raise _disagreement(op, result, fake)
        return type(result)(_fitted(op, *pair) for pair in zip(result, fake, strict=True))
    if not isinstance(result, Tensor) or (result.dtype, result.dim()) != (
        fake.dtype,
        len(fake.shape),
    ):
        raise _disagreement(op, result, fake)
    if any(_is_known(n) and n != real for n, real in zip(fake.shape, result.shape, strict=True)):
        raise _disagreement(op, result, fake)
    if not all(map(_is_known, (*fake.shape, *fake.strides))):
        return result.contiguous()
    return result if 0 in fake.strides else with_strides(result, fake.strides)


def with_strides(tensor: Tensor, strides: tuple[int, ...]) -> Tensor:
    """The same values, laid out as a graph expects them."""
    steps = zip(tensor.shape, tensor.stride(), strides, strict=True)
    if not tensor.numel() or all(real == traced for size, real, traced in steps if size > 1):
        return tensor
    result = tensor.new_empty_strided(tensor.shape, strides)
    once = tuple(slice(None if stride else 1) for stride in strides)
    result[once] = tensor[once]
    return result


def _is_known(number: Any) -> bool:
    return not isinstance(number, torch.SymInt | torch.SymFloat | torch.SymBool)


def _disagreement(op: compat.OpOverload, result: Any, fake: Any) -> RuntimeError:
    return RuntimeError(
        f"{op.name()} gave {_in_words(_describe(result))}, but was traced as giving "
        f"{_in_words(fake)}. Make its kernel agree with its `output` rule or its `dispatch` "
        "expression for Meta. If it has neither, give it an `output` rule with a `dtype`."
    )


def _in_words(value: Any) -> str:
    if isinstance(value, _Geometry):
        return f"a {value.dtype} tensor of shape {list(value.shape)}"
    return repr(value.value) if isinstance(value, _Constant) else f"{len(value)} values"
