"""Wrapping a function of another library, where it has a fixed list of devices and no hook."""

import functools
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

_TESTED_RELEASES = {
    "accelerate": "1.16",
    "kernels": "0.19",
    "lightning": "2.6",
    "lightning_fabric": "2.6",
    "pytorch_lightning": "2.6",
    "safetensors": "0.8",
    "torch": "2.13",
    "transformers": "5.27",
}


@dataclass(frozen=True)
class Call:
    """A call of the library's function, which has not run yet."""

    _function: Callable[..., Any]
    _bound: inspect.BoundArguments

    def argument(self, name: str, default: Any = None) -> Any:
        return self._bound.arguments.get(name, default)

    def run(self, **replaced: Any) -> Any:
        self._bound.arguments.update(replaced)
        return self._function(*self._bound.args, **self._bound.kwargs)


@dataclass(frozen=True)
class Wrap:
    module: str
    name: str
    """A name in the module, or ``Class.method``."""
    wrapper: Callable[[Call], Any]
    parameters: tuple[str, ...] = ()
    """The function's parameters that the wrapper reads or replaces."""
    uses: tuple[str, ...] = ()
    """Attributes and globals that the wrapper relies on. The function's code must mention each."""


def is_installed(library: str) -> bool:
    spec = importlib.util.find_spec(library)
    # find_spec also finds any folder of that name, as a namespace package with no origin.
    return spec is not None and spec.origin is not None


def apply(wraps: Iterable[Wrap]) -> None:
    """Install all of the wrappers, or none if a library's function is not as expected."""
    found = [(wrap, *_find(wrap)) for wrap in wraps]
    in_modules = {}
    for wrap, owner, name, original in found:
        wrapped = _wrapped(original, wrap.wrapper)
        if isinstance(owner, ModuleType):
            in_modules[id(original)] = wrapped
            continue
        setattr(owner, name, wrapped)
        if isinstance(wrapped, functools.cached_property):
            wrapped.__set_name__(owner, name)
    rebind(in_modules)


def _find(wrap: Wrap) -> tuple[Any, str, Any]:
    """The module or class that holds the function, its name there, and what that name holds."""
    *classes, name = wrap.name.split(".")
    try:
        owner = functools.reduce(getattr, classes, importlib.import_module(wrap.module))
        original = inspect.getattr_static(owner, name)
    except (ImportError, AttributeError) as error:
        raise _changed(wrap, f"cannot be found ({error})") from error
    function = original.func if isinstance(original, functools.cached_property) else original
    if not callable(function) or isinstance(function, staticmethod):
        raise _changed(wrap, f"is now a {type(function).__name__}")
    for parameter in wrap.parameters:
        if parameter not in inspect.signature(function).parameters:
            raise _changed(wrap, f"has no parameter '{parameter}'")
    for used in wrap.uses:
        if used not in inspect.unwrap(function).__code__.co_names:
            raise _changed(wrap, f"does not use '{used}'")
    return owner, name, original


def _changed(wrap: Wrap, how: str) -> ImportError:
    library = wrap.module.partition(".")[0]
    release = getattr(sys.modules.get(library), "__version__", "as it is installed")
    return ImportError(
        f"The adapter does not fit {library} {release}: {wrap.module}.{wrap.name}, which it "
        f"wraps, {how}. Install '{library}=={_TESTED_RELEASES[library]}.*', or generate the "
        "backend again with a backendgen that knows your release."
    )


def _wrapped(original: Any, wrapper: Callable[[Call], Any]) -> Any:
    if isinstance(original, functools.cached_property):
        return functools.cached_property(_wrapped(original.func, wrapper))
    signature = inspect.signature(original)

    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(Call(original, signature.bind(*args, **kwargs)))

    if isinstance(original, type):
        return _stand_in(original, wrapped)
    return functools.wraps(original)(wrapped)


def _stand_in(original: type, construct: Callable[..., Any]) -> type:
    """Wrap a class that cannot be subclassed. Annotations and isinstance need a class here."""

    class StandIn(type):
        def __call__(cls, *args: Any, **kwargs: Any) -> Any:
            return construct(*args, **kwargs)

        def __instancecheck__(cls, instance: Any) -> bool:
            return isinstance(instance, original)

    return StandIn(original.__name__, (), {"__doc__": original.__doc__, "__wrapped__": original})


def rebind(replacements: dict[int, Any]) -> None:
    """Replace objects, by their id, in every module that holds them after `from x import y`."""
    for module in list(sys.modules.values()):
        # Both isinstance and vars would make a lazy module load.
        if issubclass(type(module), ModuleType):
            names = object.__getattribute__(module, "__dict__")
            for name, value in list(names.items()):
                if id(value) in replacements:
                    names[name] = replacements[id(value)]
