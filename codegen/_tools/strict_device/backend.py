"""Generating the strict backend into the cache, and importing it."""

import hashlib
import importlib
import os
import sys
from pathlib import Path

import pytest

from ..._emit.project import render
from ..._errors import BackendgenError
from ..._installation import SCHEMAS
from ..._plan.backend import plan_backend
from ..._project.update import update
from ..._runtime.toolchain.cache import cache_folder

_USUAL = SCHEMAS / "strict.yaml"


def load_backend(schema: str | None, as_cuda: bool) -> None:
    path = Path(schema) if schema else _USUAL
    try:
        backend = plan_backend(path)
        name, package = backend.schema.backend.name, backend.schema.backend.package
        # Environments may share the cache, and differ in their releases of backendgen and PyTorch.
        key = hashlib.sha256(os.fsencode(f"{sys.prefix}\0{path.resolve()}")).hexdigest()[:16]
        folder = cache_folder() / f"strict-device-{key}"
        update(backend, render(backend), folder, force=True)
        sys.path.insert(0, str(folder))
        # For the processes that a test starts.
        inherited = os.environ.get("PYTHONPATH")
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, (str(folder), inherited)))
        for switch in ("JUNK_MEMORY", "SANITIZE"):
            os.environ.setdefault(f"TORCH_{name.upper()}_{switch}", "1")
        importlib.import_module(f"{package}.adapters.cuda" if as_cuda else package)
    except (BackendgenError, ImportError, OSError, ValueError) as error:
        raise pytest.UsageError(f"--strict-device has no device: {error}") from error
