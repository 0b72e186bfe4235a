"""Render the templates into the files of a project."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from .._installation import TEMPLATES, files_under
from .literals import FILTERS


def render_project(context: Mapping[str, Any], libraries: Mapping[str, Path]) -> dict[str, bytes]:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(FILTERS)
    package = context["backend"].package
    files = {}
    for name, path in files_under(TEMPLATES).items():
        if name.startswith("_partials/"):
            continue
        target = package + name.removeprefix("package") if name.startswith("package/") else name
        if not name.endswith(".jinja"):
            files[target] = path.read_bytes()
        elif (text := environment.get_template(name).render(context)).strip():
            files[target.removesuffix(".jinja")] = text.encode()
    for library, folder in libraries.items():
        for name, path in files_under(folder).items():
            files[f"{package}/_kernels/{library}/{name}"] = path.read_bytes()
    return files
