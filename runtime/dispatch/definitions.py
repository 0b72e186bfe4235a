"""Define the schema's own operators, with what tracing and torch.func need of each."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from .. import compat
from ..ops.outputs import Output
from ..ops.signature import Signature, library, signature_of
from .aliasing import register_mutation, register_view
from .batching import register_batching
from .fakes import fake_results, pointwise_rule


@dataclass(frozen=True)
class Definition:
    """One entry that has a `signature`."""

    name: str
    """The qualified overload, such as ``acme::scaled_tanh``."""
    signature: str
    output: Callable[..., Any] | None = None
    """Takes the arguments as tensors, and returns a tuple with an `Output` for each result."""
    traced: Callable[..., Any] | None = None
    """A dispatch expression that serves the Meta key, and so stands in for a fake kernel."""
    composite: bool = False
    """Whether `traced` is CompositeImplicitAutograd and there is no other kernel."""
    pointwise: bool = False
    operands: tuple[str, ...] = ()
    promotes_to_float: bool = False


def define(definition: Definition) -> None:
    namespace, name = definition.name.split("::")
    library(namespace).define(name + definition.signature, tags=[torch.Tag.pt2_compliant_tag])
    signature = signature_of(definition.name)

    traced = definition.traced
    if definition.composite and traced:
        # The operators inside see to everything else, but vmap does not look for them by itself.
        signature.register("FuncTorchBatched", lambda arguments: traced(*arguments.values()))
        return
    if signature.is_view:
        register_view(signature, traced)
    elif traced is None:
        _register_fake(signature, definition)
    if signature.written:
        register_mutation(signature)
    if any("Tensor" in str(argument.type) for argument in compat.schema_of(signature.op).arguments):
        register_batching(signature, pointwise=definition.pointwise)
    else:
        _register_backend_select(signature)


def _register_fake(signature: Signature, definition: Definition) -> None:
    def fake(*args: Any, **kwargs: Any) -> Any:
        arguments = signature.bind(args, kwargs)
        rules = definition.output(*arguments.values()) if definition.output else ()
        usual = Output()
        if definition.pointwise:
            usual = pointwise_rule(arguments, definition.operands, definition.promotes_to_float)
        return fake_results(signature, arguments, rules, usual)

    torch.library.register_fake(signature.op, fake, lib=library(signature.op.namespace))


def _register_backend_select(signature: Signature) -> None:
    """With no tensor to dispatch on, follow the `device` argument, or else use this device."""

    @functools.cache
    def keys_for(device_type: str) -> torch.DispatchKeySet:
        key = compat.key_for_device(device_type)
        return torch.DispatchKeySet(compat.parse_key(key))

    def select(*args: Any, **kwargs: Any) -> Any:
        device = signature.bind(args, kwargs).get("device")
        device_type = device.type if isinstance(device, torch.device) else signature.op.namespace
        return signature.op.redispatch(keys_for(device_type), *args, **kwargs)

    library(signature.op.namespace).impl(signature.op, select, "BackendSelect")
