"""One module for each integration surface: its checks, and what its templates need."""

from collections.abc import Callable, Mapping, Sequence

from .._errors import Problems
from .._resolve.operators import ResolvedOperator
from .._schema.model import Schema

Surface = Callable[[Schema, Sequence[ResolvedOperator], Problems], Mapping[str, object]]
"""Reports what is wrong with its keys, and returns the names that it adds to the context."""

SURFACES: tuple[Surface, ...] = ()
