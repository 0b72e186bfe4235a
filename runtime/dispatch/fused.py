"""Routing one of PyTorch's composites to the chip's own operator, as the schema's `fused` says."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import compat
from ..bridge import native
from ..config import config
from ..ops.attention import is_held_to_the_composite
from ..ops.fusable import is_fusable, needs_composite_gradient
from ..ops.registration import FUSED
from ..ops.results import ask_pytorch
from ..ops.signature import (
    Arguments,
    Signature,
    is_ordinary,
    is_traced,
    library,
    map_tensors,
    signature_of,
    tensors_in,
)
from ..ops.ways import Fused

Run = Callable[[Arguments], Any]

observer: Callable[[Fused, Arguments, Run], Any] | None = None
"""Set by `verify`. It gets each fused call on real tensors, and must make the call with `Run`."""


class _Thread(threading.local):
    def __init__(self) -> None:
        self.inside: set[str] = set()
        """The operators whose `call` is running. A recursive call goes to PyTorch's composite."""


_thread = _Thread()


def register_fused(routes: Iterable[Fused]) -> None:
    for fused in routes:
        FUSED[fused.name] = fused
        # Calls normally arrive at the Autograd key. Inference mode skips it, so both are needed.
        for key in ("AutogradPrivateUse1", "PrivateUse1"):
            signature_of(fused.name).register(key, functools.partial(_route, fused))


def route_when_functionalizing() -> None:
    """Route traced calls in inference mode too, where AOTAutograd decomposes before dispatch."""
    for fused in FUSED.values():
        rule = functools.partial(_functionalize, fused)
        op = signature_of(fused.name).op
        torch.library.register_torch_dispatch(
            op, compat.FunctionalTensorMode, rule, lib=library("aten")
        )


def _functionalize(fused: Fused, mode: Any, op: Any, types: Any, args: Any, kwargs: Any) -> Any:
    arguments = signature_of(fused.name).bind(args, kwargs or {})
    with mode:
        if not torch.compiler.is_exporting() and _takes(fused, arguments):
            return _trace(fused, arguments)
    return mode.__torch_dispatch__(op, types, args, kwargs)


def _route(fused: Fused, arguments: Arguments) -> Any:
    signature = signature_of(fused.name)
    if not _takes(fused, arguments):
        return _composite(signature, arguments)
    if any(map(is_traced, tensors_in(arguments.values()))):
        return _trace(fused, arguments)
    expected = _expected_results(fused.name, _outline(list(arguments.values())))
    if expected is None:
        return _composite(signature, arguments)
    run = functools.partial(_run, fused)
    returned = observer(fused, arguments, run) if observer else run(arguments)
    _check_results(signature, returned, expected)
    native.count(fused.name, fused.kind)
    return returned


def _trace(fused: Fused, arguments: Arguments) -> Any:
    """Trace `call`. The composite runs first, unrecorded, to check arguments and guard on sizes."""
    signature = signature_of(fused.name)
    shapes = getattr(compat.detect_fake_mode(list(arguments.values())), "shape_env", None)
    unbound = shapes.ignore_fresh_unbacked_symbols() if shapes else contextlib.nullcontext()
    with compat.disable_proxy_tracing(), unbound, torch.no_grad():
        expected = signature.unpack(_composite(signature, arguments))
    returned = _run(fused, arguments)
    if not compat.depends_on_data(expected):
        _check_results(signature, returned, expected)
    return returned


def _takes(fused: Fused, arguments: Arguments) -> bool:
    tensors = list(tensors_in(arguments.values()))
    return (
        fused.name not in _thread.inside
        and any(each.device.type == config.name for each in tensors)
        and all(map(is_ordinary, tensors))
        and not (fused.name == "aten::scaled_dot_product_attention" and is_held_to_the_composite())
        and is_fusable(fused, arguments, tensors)
    )


def _run(fused: Fused, arguments: Arguments) -> Any:
    tensors = list(tensors_in(arguments.values()))
    if needs_composite_gradient(fused, tensors):
        outline = {name: map_tensors(lambda _: _TENSOR, each) for name, each in arguments.items()}
        return _WithCompositeGradient.apply(fused, outline, *tensors)
    return _call(fused, arguments)


def _call(fused: Fused, arguments: Arguments) -> Any:
    _thread.inside.add(fused.name)
    try:
        return fused.call(*arguments.values())
    finally:
        _thread.inside.discard(fused.name)


def _composite(signature: Signature, arguments: Arguments) -> Any:
    if any(map(is_traced, tensors_in(arguments.values()))):
        # `decompose` prefers PyTorch's Python version of the composite, which takes symbolic sizes.
        return signature.call(arguments, signature.op.decompose)
    key = torch.DispatchKey.CompositeImplicitAutograd
    return signature.call(arguments, functools.partial(compat.keyed_call_of(signature.op), key))


_TENSOR = object()


def _filled(outline: Arguments, tensors: Iterable[Tensor]) -> Arguments:
    remaining = iter(tensors)
    return compat.tree_map(lambda each: next(remaining) if each is _TENSOR else each, outline)


def _autocast(is_enabled: bool, dtype: torch.dtype) -> Any:
    # Even when it is disabled, torch.autocast warns of a dtype that the device lacks.
    return torch.autocast(config.name, dtype) if is_enabled else compat.DisableAutocast()


class _WithCompositeGradient(torch.autograd.Function):
    """Forward runs the fused `call`. Backward recomputes the composite and differentiates it."""

    @staticmethod
    def forward(ctx: Any, fused: Fused, outline: Arguments, *tensors: Tensor) -> Any:
        ctx.signature, ctx.outline = signature_of(fused.name), outline
        ctx.casts = torch.is_autocast_enabled(config.name)
        ctx.dtype = torch.get_autocast_dtype(config.name)
        ctx.save_for_backward(*tensors)
        returned = _call(fused, _filled(outline, tensors))
        # Detach, since autograd forbids writing to a view that a Function returns, as `relu_`
        # would.
        return compat.tree_map_only(Tensor, Tensor.detach, returned)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        is_followed, needed = torch.is_grad_enabled(), ctx.needs_input_grad[2:]
        with torch.inference_mode(False), torch.enable_grad(), _autocast(ctx.casts, ctx.dtype):
            # Take an alias of each tensor, or one that is passed twice would get its gradient
            # twice.
            tensors = [each.view_as(each) for each in ctx.saved_tensors]
            results = ctx.signature.unpack(_composite(ctx.signature, _filled(ctx.outline, tensors)))
        pairs = [(r, g.to(r.dtype)) for r, g in zip(results, grads, strict=True) if r.requires_grad]
        found = iter(
            torch.autograd.grad(
                [result for result, _ in pairs],
                [each for each, is_needed in zip(tensors, needed, strict=True) if is_needed],
                [grad for _, grad in pairs],
                create_graph=is_followed,
                allow_unused=True,
            )
        )
        return None, None, *(next(found) if is_needed else None for is_needed in needed)


class _Geometry(NamedTuple):
    shape: tuple[int, ...]
    dtype: torch.dtype


class _Number(NamedTuple):
    value: Any
    type: type
    """Part of the cache key, since 1, 1.0 and True compare equal."""


def _outline(value: Any) -> Any:
    if isinstance(value, Tensor):
        return _Geometry(value.shape, value.dtype)
    if isinstance(value, int | float | complex):
        return _Number(value, type(value))
    return tuple(map(_outline, value)) if isinstance(value, list | tuple) else value


def _on_meta(outline: Any) -> Any:
    if isinstance(outline, _Geometry):
        return torch.empty(outline.shape, dtype=outline.dtype, device="meta")
    if isinstance(outline, _Number):
        return outline.value
    return list(map(_on_meta, outline)) if isinstance(outline, tuple) else outline


@functools.lru_cache(maxsize=1024)
def _expected_results(name: str, outline: tuple[Any, ...]) -> list[Any] | None:
    """The composite's shapes and dtypes. None if it refuses the arguments: `call` must not run."""
    with compat.DisableTorchFunction(), compat.DisableTorchDispatch():
        try:
            return ask_pytorch(signature_of(name), _on_meta(outline), [])
        except (RuntimeError, ValueError, IndexError, TypeError):
            return None


def _check_results(signature: Signature, returned: Any, expected: Sequence[Any]) -> None:
    # Autocast may cast inside the composite, or inside the chip's operator.
    any_dtype = torch.is_autocast_enabled(config.name)
    for result, rule in zip(signature.unpack(returned), expected, strict=False):
        is_tensor = isinstance(result, Tensor)
        if is_tensor and result.shape == rule.shape and (any_dtype or result.dtype == rule.dtype):
            continue
        found = f"{result.dtype}{list(result.shape)}" if is_tensor else type(result).__name__
        raise RuntimeError(
            f"The `fused` call of {signature.name} gave {found}, where PyTorch gives "
            f"{rule.dtype}{list(rule.shape)}. Correct `call`, or let `when` decline this call."
        )
