"""Running a function as soon as somebody else has imported a module."""

import sys
import warnings
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from ..config import config


def after_import(module_name: str, action: Callable[[], None]) -> None:
    def act() -> None:
        # The program may never use the device, so a failure here must not fail its import.
        try:
            action()
        except Exception as error:
            message = f"The backend '{config.name}' cannot register with {module_name}: {error!r}"
            warnings.warn(message, stacklevel=2)

    if module_name in sys.modules:
        act()
    else:
        sys.meta_path.insert(0, _Watcher(module_name, act))


class _Watcher:
    """A meta path finder that delegates to the finders after it, and wraps their loader."""

    def __init__(self, module_name: str, action: Callable[[], None]) -> None:
        self._module_name = module_name
        self._action: Callable[[], None] | None = action

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self._module_name or self._action is None:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if spec := finder.find_spec(name, path, target):
                spec.loader = _ReportingLoader(spec, self._loaded)  # type: ignore[assignment]
                return spec
        return None

    def _loaded(self) -> None:
        action, self._action = self._action, None
        if action:
            action()


class _ReportingLoader:
    def __init__(self, spec: ModuleSpec, report: Callable[[], None]) -> None:
        self._spec = spec
        self._loader: Any = spec.loader
        self._report = report

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        self._report()
