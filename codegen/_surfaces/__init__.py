"""One module for each integration surface: its checks, and what its templates need."""

from collections.abc import Callable, Mapping, Sequence

from .._errors import Problems
from .._resolve.operators import ResolvedOperator
from .._schema.model import Schema
from . import autocast, definitions, derivatives, dispatch, examples, metadata, methods

Surface = Callable[[Schema, Sequence[ResolvedOperator], Problems], Mapping[str, object]]
"""Reports what is wrong with its keys, and returns the names that it adds to the context."""

SURFACES: tuple[Surface, ...] = (
    definitions.definitions,
    dispatch.dispatch,
    derivatives.derivatives,
    autocast.autocast,
    methods.methods,
    metadata.metadata,
    examples.examples,
)
