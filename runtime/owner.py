"""The Python code of the backend's owner: a driver, device kernels, layouts and hooks.

It lies in the driver's folder, and the schema names it as ``module.name``.
"""

import importlib
from types import ModuleType
from typing import Any

from .config import config

found: list[Any] = []
"""The owner's functions that have been looked up, which Dynamo must not trace."""


def import_module(module: str) -> ModuleType:
    name = f"{config.package}.{config.owner_folder}.{module}"
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise ImportError(
            f"The schema names the module '{module}', but there is no {name.replace('.', '/')}.py. "
            "Write it, and generate the backend again."
        ) from None


def find(path: str) -> Any:
    module_name, _, name = path.partition(".")
    module = import_module(module_name)
    if not callable(getattr(module, name, None)):
        raise ImportError(f"The schema names {path}. Define '{name}' in {module.__file__}.")
    found.append(getattr(module, name))
    return found[-1]
