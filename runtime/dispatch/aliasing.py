"""Custom operators that write to an argument, or return a view of one."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import compat
from ..ops.numpy_support import Array
from ..ops.signature import Arguments, Signature, library, map_tensors, tensors_in
from .randomness import is_random
from .views import view_like, view_like_kernel

_ORIGIN = np.zeros(1, np.uint8)


def register_mutation(signature: Signature) -> Signature:
    """Gives the operator that takes its place in graphs."""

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
    # Functionalization can undo only ATen's views. It runs below autograd, so a formula is kept.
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
    spelled = f"({parameters}) -> ({', '.join(map(_spelled, returns))})"
    tags = [torch.Tag.nondeterministic_seeded] if is_random(op) else []
    twin = signature.define_sibling("functional", spelled, tags)

    def on_copies(arguments: Arguments) -> Any:
        copies = {name: map_tensors(Tensor.clone, arguments[name]) for name in signature.written}
        results = signature.unpack(signature.call({**arguments, **copies}))
        return twin.pack([*(results[index] for index in new), *copies.values()])

    def functionalize(arguments: Arguments) -> Any:
        refuse_overlapping_writes(signature, arguments)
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
    return twin


def refuse_overlapping_writes(signature: Signature, arguments: Arguments) -> None:
    """A graph writes to a copy of each tensor, so one of two writes to an element would be lost."""
    by_storage: defaultdict[int, list[Tensor]] = defaultdict(list)
    for tensor in tensors_in(arguments[name] for name in signature.written):
        by_storage[compat.storage_id(tensor)].append(tensor)
    for tensors in by_storage.values():
        for first, second in itertools.combinations(tensors, 2):
            if np.shares_memory(_addresses(first), _addresses(second)):
                raise NotImplementedError(
                    f"{signature.name} cannot be traced where two tensors that it writes overlap."
                )


def _addresses(tensor: Tensor) -> Array:
    """An array that lies as the tensor does in its storage. It is never read."""
    # Imported here because it brings SymPy. A hint, unlike int(), leaves a size symbolic.
    from torch.fx.experimental.symbolic_shapes import optimization_hint

    def in_bytes(count: Any) -> int:
        return optimization_hint(count) * tensor.itemsize

    shape = (2, *map(optimization_hint, tensor.shape), tensor.itemsize)
    strides = (in_bytes(tensor.storage_offset()), *map(in_bytes, tensor.stride()), 1)
    return np.lib.stride_tricks.as_strided(_ORIGIN, shape, strides)[1]


def _spelled(kind: Any) -> str:
    """A type as a signature has it, such as SymInt[]?. Python prints Optional[List[int]]."""
    suffix = {"OptionalType": "?", "ListType": "[]"}.get(kind.kind())
    if suffix:
        return _spelled(kind.getElementType()) + suffix
    named = {"NumberType": "Scalar", "SymIntType": "SymInt", "SymBoolType": "SymBool"}
    return named.get(kind.kind(), str(kind))
