"""How generated files name the schema that something comes from."""

import keyword
import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from .._errors import Location
from .._installation import SCHEMAS
from .._plan.targets import unique


def source_name(path: Path, root: Path) -> str:
    """A name that does not depend on where the user's checkout, or backendgen, lies."""
    return _name_from(os.path.abspath(path), os.path.abspath(root))


@cache
def _name_from(absolute_path: str, absolute_root: str) -> str:
    path, home = Path(absolute_path), Path(absolute_root).parent
    is_built_in = path.is_relative_to(SCHEMAS) and path.parent != SCHEMAS
    if is_built_in or path.is_relative_to(home):
        return path.relative_to(SCHEMAS if is_built_in else home).as_posix()
    return path.name


def place(location: Location, root: Path) -> str:
    """Such as ``acme.yaml:14``, fit to stand in a comment."""
    name = source_name(location.source.path, root)
    return f"{''.join(c if c.isprintable() else '?' for c in name)}:{location.line}"


def module_names(sources: Iterable[str]) -> list[str]:
    """A distinct module name for each schema file: ``numpy_fft`` for numpy/fft.yaml."""
    names: list[str] = []
    taken: set[str] = set()
    for source in sources:
        name = re.sub(r"[^a-z0-9]+", "_", os.path.splitext(source)[0].lower()).strip("_")
        if not name.isidentifier() or keyword.iskeyword(name):
            name = f"schema_{name}"
        names.append(unique(name, taken))
    return names
