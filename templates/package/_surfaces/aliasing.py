"""Custom operators that write to an argument, or return a view of one."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .signature import Arguments, Signature, library, map_tensors, signature_of, tensors_in


def register_mutation(signature: Signature, *, inplace: bool) -> None:
    def bump_versions(arguments: Arguments) -> Any:
        written = tensors_in(arguments[name] for name in signature.written)
        torch.autograd.graph.increment_version(list(written))
        with torch._C._AutoDispatchBelowADInplaceOrView():
            return signature.call(arguments)

    signature.register("ADInplaceOrView", bump_versions)
    # PyTorch functionalizes by itself the in-place form, and results that are all new tensors.
    returns = signature.op._schema.returns
    if not inplace and any(result.alias_info or str(result.type) != "Tensor" for result in returns):
        _register_functional_twin(signature)


def register_view(signature: Signature, traced: Callable[..., Any] | None) -> None:
    def with_aten_views(arguments: Arguments) -> Any:
        return traced(*arguments.values()) if traced else _view_like_kernel(signature, arguments)

    registry: Any = library(signature.op.namespace).m
    registry.register_ad_inplace_or_view_fallback(signature.name.partition("::")[2])
    # Functionalization can undo only ATen's views. It runs below autograd, so a formula is kept.
    signature.register("Functionalize", with_aten_views)
    if traced is None:
        signature.register("Meta", with_aten_views)


def _register_functional_twin(signature: Signature) -> None:
    """Trace the operator as one that returns its new results and what it would have written."""
    op = signature.op
    new = [index for index, name in enumerate(signature.aliased) if name is None]
    types = {argument.name: str(argument.real_type) for argument in op._schema.arguments}
    returns = [str(op._schema.returns[index].real_type) for index in new]
    returns += [types[name] for name in signature.written]
    parameters = ", ".join(f"{_spelled(kind)} {name}" for name, kind in types.items())
    name = f"_{op._opname}_{op._overloadname}_functional"
    library(op.namespace).define(
        f"{name}({parameters}) -> ({', '.join(map(_spelled, returns))})",
        tags=[torch.Tag.pt2_compliant_tag],
    )
    twin = signature_of(f"{op.namespace}::{name}")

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


class _Blank:
    """A tensor's geometry, with symbolic lengths fixed to their present values."""

    def __init__(self, tensor: Tensor) -> None:
        self.shape = [int(length) for length in tensor.shape]
        self.strides = [int(stride) for stride in tensor.stride()]
        self.dtype = tensor.dtype


def _view_like_kernel(signature: Signature, arguments: Arguments) -> Any:
    """Make the operator's view from ATen's, by seeing what its kernel does to a blank tensor."""
    from concurrent.futures import ThreadPoolExecutor

    described = torch.utils._pytree.tree_map(_fixed, arguments)

    def allocate(blank: _Blank) -> Tensor:
        device = signature.op.namespace
        return torch.empty_strided(blank.shape, blank.strides, dtype=blank.dtype, device=device)

    def probe() -> Any:
        return signature.call(torch.utils._pytree.tree_map_only(_Blank, allocate, described))

    # All of tracing's state is per thread, so another thread reaches the real kernel.
    with ThreadPoolExecutor(1) as pool:
        views = pool.submit(probe).result()
    return map_tensors(functools.partial(_restride, arguments[signature.names[0]]), views)


def _fixed(value: Any) -> Any:
    if isinstance(value, Tensor):
        return _Blank(value)
    if isinstance(value, torch.SymInt):
        return int(value)
    return float(value) if isinstance(value, torch.SymFloat) else value


def _restride(base: Tensor, view: Tensor) -> Tensor:
    # An offset given to as_strided is absolute, and a compiled graph is reused for inputs at
    # other offsets. A slice moves the start relative to wherever the base begins.
    with torch._C.DisableTorchFunction():
        shape, strides, start = view.shape, view.stride(), int(view.storage_offset())
        span = view.untyped_storage().nbytes() // base.element_size()
    memory = base.as_strided((span,), (1,))
    if view.dtype != base.dtype:
        memory = memory.view(view.dtype)
    return memory[start:].as_strided(shape, strides)
