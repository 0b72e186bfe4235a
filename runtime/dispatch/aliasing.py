"""Custom operators that write to an argument, or return a view of one."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .. import compat
from ..ops.signature import Arguments, Signature, library, map_tensors, tensors_in
from .overlaps import repeats_of_written
from .randomness import is_random
from .views import view_like, view_like_kernel

_MOST_ARGUMENTS = 64
# A hidden argument. The name is free, since a schema's arguments cannot start with "__".
_REPEATS = "__repeats"


def register_mutation(signature: Signature) -> Signature:
    """Register an operator that writes. Returns its functional twin, which graphs call instead."""

    def bump_versions(arguments: Arguments) -> Any:
        written = tensors_in(arguments[name] for name in signature.written)
        torch.autograd.graph.increment_version(list(written))
        with compat.BelowInplaceOrView():
            return signature.call(arguments)

    signature.register("ADInplaceOrView", bump_versions)
    return _register_functional_twin(signature)


def register_view(signature: Signature, traced: Callable[..., Any] | None) -> None:
    def with_aten_views(arguments: Arguments) -> Any:
        return traced(*arguments.values()) if traced else view_like_kernel(signature, arguments)

    def tracked(arguments: Arguments) -> Any:
        with compat.BelowInplaceOrView():
            views = signature.call(arguments)
        return map_tensors(functools.partial(view_like, arguments[signature.names[0]]), views)

    if any("Tensor" in str(each.type) for each in compat.schema_of(signature.op).arguments[1:]):
        # PyTorch's own tracking refuses a second tensor.
        signature.register("ADInplaceOrView", tracked)
    else:
        registry: Any = library(signature.op.namespace).m
        registry.register_ad_inplace_or_view_fallback(signature.name.partition("::")[2])
    # A kernel would get a resolved copy of a lazily conjugated or negated tensor, and view that.
    for key in ("Conjugate", "Negative"):
        signature.register(key, with_aten_views)
    # Functionalization can invert only ATen's views. It runs below autograd, so the operator's
    # derivative formula still applies.
    signature.register("Functionalize", with_aten_views)
    if traced is None:
        signature.register("Meta", with_aten_views)


def _register_functional_twin(signature: Signature) -> Signature:
    """Trace the operator as one that returns its new results and what it would have written.

    PyTorch's own auto-functionalization takes only some signatures. It also records a written
    view by its absolute offset, and so writes the wrong elements of an input at another offset.
    """
    op = signature.op
    new = [index for index, name in enumerate(signature.aliased) if name is None]
    types = {argument.name: argument.real_type for argument in compat.schema_of(op).arguments}
    returns = [compat.schema_of(op).returns[index].real_type for index in new]
    returns += [types[name] for name in signature.written]
    parameters = ", ".join(f"{_spelled(kind)} {name}" for name, kind in types.items())
    if len(types) < _MOST_ARGUMENTS:
        parameters += f", int[] {_REPEATS}=[]"
    spelled = f"({parameters}) -> ({', '.join(map(_spelled, returns))})"
    tags = [torch.Tag.nondeterministic_seeded] if is_random(op) else []
    twin = signature.define_sibling("functional", spelled, tags)

    def on_copies(arguments: Arguments) -> Any:
        copies = {name: map_tensors(Tensor.clone, arguments[name]) for name in signature.written}
        arguments = {**arguments, **copies}
        if repeats := arguments.pop(_REPEATS, None):
            tensors = list(tensors_in(arguments.values()))
            shared = (tensors[i if source < 0 else source] for i, source in enumerate(repeats))
            arguments = {
                name: map_tensors(lambda _: next(shared), arguments[name]) for name in types
            }
        results = signature.unpack(signature.call(arguments))
        if repeats:  # No two results may be one tensor.
            copies = {name: map_tensors(Tensor.clone, arguments[name]) for name in copies}
        return twin.pack([*(results[index] for index in new), *copies.values()])

    def functionalize(arguments: Arguments) -> Any:
        repeats = repeats_of_written(signature, arguments)
        results = twin.unpack(twin.op(*arguments.values(), *filter(None, [repeats])))
        targets = tensors_in(arguments[name] for name in signature.written)
        for target, value in zip(targets, tensors_in(results[len(new) :]), strict=True):
            target.copy_(value)
        fresh = iter(results)
        return signature.pack(
            [arguments[name] if name else next(fresh) for name in signature.aliased]
        )

    twin.register("CompositeExplicitAutograd", on_copies)
    signature.register("Functionalize", functionalize)
    return twin


def _spelled(kind: Any) -> str:
    """A type as a signature has it, such as SymInt[]?. Python prints Optional[List[int]]."""
    suffix = {"OptionalType": "?", "ListType": "[]"}.get(kind.kind())
    if suffix:
        return _spelled(kind.getElementType()) + suffix
    named = {"NumberType": "Scalar", "SymIntType": "SymInt", "SymBoolType": "SymBool"}
    return named.get(kind.kind(), str(kind))
