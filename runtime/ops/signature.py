"""An overload's arguments by name, for kernels that serve any signature."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import compat
from ..bridge import native

Arguments = dict[str, Any]
"""Every argument of one call, in the signature's order."""

# PyTorch undoes a library's registrations when the library is collected.
_libraries: dict[str, torch.library.Library] = {}

_MEMORY_FORMATS = (
    torch.contiguous_format,
    torch.preserve_format,
    torch.channels_last,
    torch.channels_last_3d,
)


def library(namespace: str) -> torch.library.Library:
    """The library that holds this package's registrations in `namespace`."""
    if namespace not in _libraries:
        kind = "IMPL" if namespace == "aten" else "FRAGMENT"
        _libraries[namespace] = torch.library.Library(namespace, kind)
    return _libraries[namespace]


class Signature:
    """One overload, and what its annotations say."""

    def __init__(self, op: compat.OpOverload) -> None:
        schema = compat.schema_of(op)
        self.op = op
        self.name = op.name()
        self.names = tuple(argument.name for argument in schema.arguments)
        self.result_count = len(schema.returns)
        self.written = tuple(argument.name for argument in schema.arguments if argument.is_write)
        self.aliased = tuple(_aliased_argument(schema, result) for result in schema.returns)
        """For each result, the name of the argument that it aliases, or None."""
        self.is_view = any(name and name not in self.written for name in self.aliased)
        self._positional_count = sum(not argument.kwarg_only for argument in schema.arguments)
        self._defaults = {argument.name: _default(argument) for argument in schema.arguments}

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Arguments:
        """Name the arguments. The dispatcher leaves out those that equal their default."""
        return {**self._defaults, **dict(zip(self.names, args, strict=False)), **kwargs}

    def call(self, arguments: Arguments, function: Callable[..., Any] | None = None) -> Any:
        """Call the operator, or a function that has its signature."""
        count = self._positional_count
        return (function or self.op)(
            *(arguments[name] for name in self.names[:count]),
            **{name: arguments[name] for name in self.names[count:]},
        )

    def call_below_autograd(self, arguments: Arguments) -> Any:
        # Unlike `redispatch`, a new call takes a Python number for a tensor, as in `x * 2`.
        with compat.BelowAutograd():
            return self.call(arguments)

    def unpack(self, returned: Any) -> list[Any]:
        """Give a list with one item for each result."""
        return [returned] if self.result_count == 1 else list(returned or ())

    def pack(self, results: Sequence[Any]) -> Any:
        """Give the results as the operator returns them."""
        return results[0] if self.result_count == 1 else tuple(results) or None

    def register(self, key: str, kernel: Callable[[Arguments], Any]) -> None:
        """Make `kernel` serve the dispatch key."""

        def bound(*args: Any, **kwargs: Any) -> Any:
            return kernel(self.bind(args, kwargs))

        self._install(key, bound)

    def register_autograd(self, key: str, kernel: Callable[[Arguments], Any]) -> None:
        """Like `register`, but calls that autograd has no part in skip `kernel`."""

        def bound(*args: Any, **kwargs: Any) -> Any:
            # PyTorch's own check of requires_grad gives up on a list that starts with None.
            tensors = tensors_in((*args, *kwargs.values()))
            needs_graph = torch.is_grad_enabled() and any(each.requires_grad for each in tensors)
            if needs_graph or compat.forward_ad_level() >= 0:
                return kernel(self.bind(args, kwargs))
            with compat.BelowAutograd():
                return self.op(*args, **kwargs)

        self._install(key, bound)

    def _install(self, key: str, kernel: Callable[..., Any]) -> None:
        op = self.op
        takes_numbers = compat.allows_numbers_as_tensors(compat.base_name_of(op))
        if key == "AutogradPrivateUse1" and op.namespace == "aten" and takes_numbers:
            # torch.func wraps the 2 of `x * 2` in a tensor that PyTorch cannot hand to Python. So
            # the bridge unwraps it, and calls a private operator with the same signature, which
            # holds `kernel`.
            signature = str(compat.schema_of(op)).removeprefix(self.name)
            stand_in = self.define_sibling("autograd", signature)
            stand_in._install(key, kernel)
            native.forward_autograd(self.name, stand_in.name)
        else:
            library(op.namespace).impl(op, kernel, key)

    def define_sibling(
        self, purpose: str, signature: str, tags: Sequence[torch.Tag] = ()
    ) -> "Signature":
        """Define a private operator of the backend's that is named after this one."""
        namespace = compat.backend_name()
        name = f"_{compat.base_name_of(self.op)}_{compat.overload_name_of(self.op)}_{purpose}"
        while compat.has_kernel(f"{namespace}::{name}"):  # As for `f.a_b` and `f_a.b`.
            name += "_"
        library(namespace).define(name + signature, tags=[torch.Tag.pt2_compliant_tag, *tags])
        return signature_of(f"{namespace}::{name}")


@functools.cache
def signature_of(qualified_name: str) -> Signature:
    """Look up an overload by a name such as ``aten::add.Tensor``."""
    return Signature(compat.lookup_op(qualified_name))


def tensors_in(values: Iterable[Any]) -> Iterator[Tensor]:
    """Yield the tensors among `values`, those in lists too."""
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from tensors_in(value)


def map_tensors(function: Callable[[Tensor], Any], value: Any) -> Any:
    """Replace each tensor in `value`, in the order of `tensors_in`."""
    if isinstance(value, Tensor):
        return function(value)
    if isinstance(value, list | tuple):
        return [map_tensors(function, item) for item in value]
    return value


def is_traced(tensor: Tensor) -> bool:
    return isinstance(tensor, compat.FakeTensor | compat.FunctionalTensor)


def is_ordinary(tensor: Tensor) -> bool:
    """Whether it is strided and no subclass such as DTensor, which knows only common operators."""
    has_rules = type(tensor).__torch_dispatch__ is not Tensor.__torch_dispatch__
    return (not has_rules or is_traced(tensor)) and tensor.layout is torch.strided


def _aliased_argument(schema: torch.FunctionSchema, result: torch.Argument) -> str | None:
    if result.alias_info is None:
        return None
    for argument in schema.arguments:
        alias = argument.alias_info
        # Python cannot read the annotation inside a list such as Tensor(a)[], which looks empty.
        if alias and (alias.before_set == result.alias_info.before_set or "*" in alias.after_set):
            return argument.name
    return None


def _default(argument: torch.Argument) -> Any:
    value = argument.default_value
    if not isinstance(value, int):
        return value
    # A signature holds these enumerations as numbers.
    kind = str(argument.real_type)
    if "ScalarType" in kind:
        return torch.ops.aten.empty.memory_format((), dtype=value, device="meta").dtype
    if "MemoryFormat" in kind:
        return _MEMORY_FORMATS[value]
    return torch.strided if "Layout" in kind else value
