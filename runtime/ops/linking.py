"""Turning each way into what the bridge calls."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

import torch

from ..device.metadata import fields_for_kernel
from ..dtypes import NAMES
from ..toolchain.driver import Driver
from .decompositions import decomposition
from .element_views import with_element_views
from .operator import Operator
from .signature import signature_of, tensors_in
from .ways import (
    Composite,
    Decomposition,
    DeviceKernel,
    Expression,
    Formula,
    Launcher,
    NumpyKernel,
    Way,
)

# In the order in which the bridge passes them.
_KEYWORDS = ("out", "generator", "result_dtype", "metadata")


class Linked(NamedTuple):
    way: Way
    runs: Literal["device", "formula", "launcher", "numpy", "torch", "cpu"]
    function: Any = None
    """For a C function, its address."""
    dtypes: Any = None
    """The dtypes that the way accepts. A device kernel has a list for each argument and result."""
    keywords: tuple[str, ...] = ()
    invoker: int = 0
    arguments: tuple[str, ...] = ()
    read_metadata: Callable[..., Any] | None = None
    """Takes the call's arguments, and returns the tensor metadata that the kernel asks for."""


def link(way: Way, operator: Operator, driver: Driver | None) -> Linked:
    if isinstance(way, NumpyKernel):
        dtypes = _numpy_dtypes(way.dtypes or NAMES)
        is_view = not operator.name.startswith("aten::") and signature_of(operator.name).is_view
        function = with_element_views(way.function) if is_view else way.function
        keywords = kernel_keywords(way.function)
        read = functools.partial(_all_metadata, operator.arguments)
        read_metadata = read if "metadata" in keywords else None
        return Linked(way, "numpy", function, dtypes, keywords, read_metadata=read_metadata)
    if isinstance(way, DeviceKernel):
        assert driver is not None
        return _link_device_kernel(way, operator, driver)
    if isinstance(way, Formula):
        return Linked(way, "formula", dtypes=_dtypes(way.dtypes), arguments=operator.arguments)
    if isinstance(way, Launcher):
        keywords = kernel_keywords(way.function)
        return Linked(way, "launcher", way.function, _dtypes(way.dtypes), keywords)
    if isinstance(way, Expression | Composite):
        return Linked(way, "torch", way.function, way.dtypes and _dtypes(way.dtypes))
    if isinstance(way, Decomposition):
        function = decomposition(operator.mutating or operator.name)
        return Linked(way, "torch", function, way.dtypes and _dtypes(way.dtypes))
    return Linked(way, "cpu")


def kernel_keywords(kernel: Callable[..., Any]) -> tuple[str, ...]:
    kernel = inspect.unwrap(kernel)
    if inspect.isfunction(kernel):
        # inspect.signature on every kernel would be a noticeable part of the import.
        code = kernel.__code__
        declared = list(code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount])
    else:
        parameters = inspect.signature(kernel).parameters.values()
        declared = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY]
    return tuple(name for name in _KEYWORDS if name in declared)


def _dtypes(names: Iterable[str]) -> list[torch.dtype]:
    return [getattr(torch, name) for name in names]


@functools.cache
def _numpy_dtypes(names: tuple[str, ...]) -> list[torch.dtype]:
    # Later PyTorch releases have bcomplex32. Like complex32, it reaches a kernel as complex64.
    has_twin = "complex32" in names and hasattr(torch, "bcomplex32")
    return _dtypes([*names, "bcomplex32"] if has_twin else names)


def _link_device_kernel(way: DeviceKernel, operator: Operator, driver: Driver) -> Linked:
    def read_metadata(*arguments: Any) -> list[Any]:
        given = dict(zip(operator.arguments, arguments, strict=True))
        return [fields_for_kernel(given[name])[field] for name, field in way.metadata]

    accepted = [
        *(way.arguments.get(name, ()) for name in operator.arguments),
        *way.results.values(),
    ]
    return Linked(
        way,
        "device",
        driver.function(way.function, "device kernel"),
        list(map(_dtypes, accepted)),
        invoker=driver.invoker(way.function),
        arguments=operator.arguments,
        read_metadata=read_metadata if way.metadata else None,
    )


def _all_metadata(names: tuple[str, ...], *arguments: Any) -> dict[str, Any]:
    pairs = zip(names, arguments, strict=True)
    return {name: fields_for_kernel(value) for name, value in pairs if [*tensors_in([value])]}
