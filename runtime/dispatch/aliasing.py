"""Custom operators that write to an argument, or return a view of one."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .. import compat
from ..ops.signature import Arguments, Signature, library, map_tensors, tensors_in
from .views import view_like_kernel


def register_mutation(signature: Signature) -> None:
    def bump_versions(arguments: Arguments) -> Any:
        written = tensors_in(arguments[name] for name in signature.written)
        torch.autograd.graph.increment_version(list(written))
        with compat.BelowInplaceOrView():
            return signature.call(arguments)

    signature.register("ADInplaceOrView", bump_versions)
    _register_functional_twin(signature)


def register_view(signature: Signature, traced: Callable[..., Any] | None) -> None:
    def with_aten_views(arguments: Arguments) -> Any:
        return traced(*arguments.values()) if traced else view_like_kernel(signature, arguments)

    registry: Any = library(signature.op.namespace).m
    registry.register_ad_inplace_or_view_fallback(signature.name.partition("::")[2])
    # Functionalization can undo only ATen's views. It runs below autograd, so a formula is kept.
    signature.register("Functionalize", with_aten_views)
    if traced is None:
        signature.register("Meta", with_aten_views)


def _register_functional_twin(signature: Signature) -> None:
    """Trace the operator as one that returns its new results and what it would have written.

    PyTorch's own auto-functionalization takes only some signatures. It also records a written
    view by its absolute offset, and so writes the wrong elements of an input at another offset.
    """
    op = signature.op
    new = [index for index, name in enumerate(signature.aliased) if name is None]
    types = {argument.name: str(argument.real_type) for argument in compat.schema_of(op).arguments}
    returns = [str(compat.schema_of(op).returns[index].real_type) for index in new]
    returns += [types[name] for name in signature.written]
    parameters = ", ".join(f"{_spelled(kind)} {name}" for name, kind in types.items())
    spelled = f"({parameters}) -> ({', '.join(map(_spelled, returns))})"
    twin = signature.define_sibling("functional", spelled)

    def on_copies(arguments: Arguments) -> Any:
        copies = {name: map_tensors(Tensor.clone, arguments[name]) for name in signature.written}
        results = signature.unpack(signature.call({**arguments, **copies}))
        return twin.pack([*(results[index] for index in new), *copies.values()])

    def functionalize(arguments: Arguments) -> Any:
        results = twin.unpack(twin.call(arguments))
        targets = tensors_in(arguments[name] for name in signature.written)
        for target, value in zip(targets, tensors_in(results[len(new) :]), strict=True):
            target.copy_(value)
        fresh = iter(results)
        return signature.pack(
            [arguments[name] if name else next(fresh) for name in signature.aliased]
        )

    twin.register("CompositeExplicitAutograd", on_copies)
    signature.register("Functionalize", functionalize)


def _spelled(kind: str) -> str:
    """Turn a type as Python prints it, such as Optional[List[int]], into a signature's int[]?."""
    for wrapper, suffix in (("Optional[", "?"), ("List[", "[]")):
        if kind.startswith(wrapper):
            return _spelled(kind[len(wrapper) : -1]) + suffix
    return "Scalar" if kind == "number" else kind
