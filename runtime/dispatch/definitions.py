"""Define the schema's own operators, with what tracing and torch.func need of each."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .. import compat
from ..ops.operator import Operator
from ..ops.outputs import Output
from ..ops.signature import Signature, library, signature_of, tensors_in
from ..ops.ways import Expression, Way
from .aliasing import register_mutation, register_view
from .batching import register_batching, register_random_batching
from .expressions import evaluate
from .fakes import fake_results, pointwise_rules, requested_device
from .overlaps import repeats_of_written
from .randomness import is_random, random_operators

_BACKEND_SELECT = torch.DispatchKey.BackendSelect

RANDOM: list[compat.OpOverload] = []
"""The custom operators, as graphs call them, that draw random numbers."""
UNENFORCED: dict[compat.OpOverload, str | None] = {}
"""The custom operators whose real results the bridge does not check against their fake ones.

The value is the signature as the schema spells it, since PyTorch cannot parse every default that it
prints. It is None for the functional twin of an operator that writes.
"""


@dataclass(frozen=True)
class Definition:
    """One entry that has a `signature`."""

    name: str
    """The qualified overload, such as ``acme::scaled_tanh``."""
    signature: str
    output: Callable[..., Any] | None = None
    """Takes the arguments as tensors, and returns a tuple with an `Output` for each result."""
    enforced: bool = False
    """Whether the bridge gives every result exactly the shape, dtype and strides of `output`."""
    traced: Callable[..., Any] | None = None
    """A dispatch expression that serves the Meta key, and so stands in for a fake kernel."""
    composite: bool = False
    """Whether `traced` is CompositeImplicitAutograd and there is no other kernel."""
    expressions: tuple[Callable[..., Any], ...] = ()
    """The dispatch expressions that are not in the table of operators. They may draw too."""
    pointwise: bool = False
    operands: tuple[str, ...] = ()
    promotes_to_float: bool = False
    gives_promoted: bool = False
    """Whether a result that has no rule for its dtype is known to have the promoted one."""


def define_all(definitions: Sequence[Definition], operators: Iterable[Operator]) -> None:
    ways: dict[str, list[Way]] = {
        each.name: list(map(Expression, each.expressions)) for each in definitions
    }
    for operator in operators:
        if operator.name in ways:
            ways[operator.name] += operator.ways
    random = random_operators(ways)
    for definition in definitions:
        _define(definition, draws=definition.name in random)


def _define(definition: Definition, *, draws: bool) -> None:
    namespace, name = definition.name.split("::")
    tags = [torch.Tag.pt2_compliant_tag]
    types = [str(each.type) for each in compat.parse_schema(name + definition.signature).arguments]
    if not definition.composite and (draws or any("Generator" in each for each in types)):
        tags.append(torch.Tag.nondeterministic_seeded)
    library(namespace).define(name + definition.signature, tags=tags)
    signature = signature_of(definition.name)

    traced = definition.traced
    if definition.composite and traced:
        # A composite inherits every feature from the operators that it calls, except that vmap does
        # not decompose it by itself.
        signature.register("FuncTorchBatched", functools.partial(evaluate, signature, traced))
        return
    if signature.is_view:
        register_view(signature, traced)
    elif traced is None:
        _register_fake(signature, definition)
    in_graphs = register_mutation(signature) if signature.written else signature
    if not (definition.enforced or signature.is_view or all(signature.aliased)):
        UNENFORCED[in_graphs.op] = None if signature.written else definition.signature
    if is_random(signature.op):
        RANDOM.append(in_graphs.op)
        register_random_batching(signature)
    if any("Tensor" in each for each in types):
        register_batching(signature, pointwise=definition.pointwise)
    if "Tensor" not in types:
        _register_backend_select(signature)


def _register_fake(signature: Signature, definition: Definition) -> None:
    def fake(*args: Any, **kwargs: Any) -> Any:
        arguments = signature.bind(args, kwargs)
        # Raise for a partial overlap this early, while Dynamo can still break the graph.
        repeats_of_written(signature, arguments)
        rules: Sequence[Output] = (
            definition.output(*arguments.values()) if definition.output else ()
        )
        if definition.pointwise:
            to_float = definition.promotes_to_float
            rules = pointwise_rules(
                signature,
                arguments,
                rules,
                definition.operands,
                to_float,
                definition.gives_promoted,
            )
        return fake_results(signature, arguments, rules)

    torch.library.register_fake(signature.op, fake, lib=library(signature.op.namespace))


def _register_backend_select(signature: Signature) -> None:
    """With no tensor to dispatch on, follow a Device argument, or else use this device."""

    @functools.cache
    def keys_for(device_type: str) -> torch.DispatchKeySet:
        key = compat.key_for_device(device_type)
        return torch.DispatchKeySet(compat.parse_key(key))

    def select(keys: torch.DispatchKeySet, /, *args: Any, **kwargs: Any) -> Any:
        arguments = signature.bind(args, kwargs)
        if next(tensors_in(arguments.values()), None) is None:
            keys = keys_for(requested_device(signature, arguments).type)
        return signature.op.redispatch(keys.remove(_BACKEND_SELECT), *args, **kwargs)

    library(signature.op.namespace).impl(signature.op, select, "BackendSelect", with_keyset=True)
