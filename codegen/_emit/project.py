"""Render the templates into the files of a project."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from .._errors import InputError, Problems
from .._files import content_hash, with_lf
from .._layout import is_users, may_write
from .._plan.backend import Backend
from .context import context_of
from .device_sources import check_language, device_sources, is_for_kernels
from .renderer import Renderer
from .templates import BUILTIN, IGNORE_FILE, PARTIALS, SUFFIX, Template, collect_templates

PER_OPERATOR = "__operator__"
"""In a template's path, stands for each operator in turn."""

_PER_TABLE = {"__inherited__": "_inherited_tables", "__contracts__": "_contract_tables"}
_HEADER = f"{PARTIALS}header"
_COMMENTS = dict.fromkeys((".py", ".pyi", ".toml"), "#") | dict.fromkeys(
    (".c", ".cc", ".cl", ".cpp", ".cu", ".h", ".hpp"), "//"
)


@dataclass
class Project:
    renderer: Renderer
    files: dict[str, bytes] = field(default_factory=dict)
    """The files that the generator owns, and rewrites on every run."""
    seeds: dict[str, bytes] = field(default_factory=dict)
    """The files that the user owns. Each is created if it is missing, and otherwise left alone."""
    displaced_seeds: dict[str, bytes] = field(default_factory=dict)
    """The content of each seed that an overlay has replaced with one of `files`.

    An earlier run may have created the seed. If it is unchanged, it can be overwritten.
    """
    overridden: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


def render(backend: Backend, overlays: Sequence[Path] = ()) -> Project:
    """Raises `InputError` with the problems of every template."""
    problems = Problems()
    templates = collect_templates(
        backend.kernels.libraries,
        (*backend.overlays, *overlays),
        problems,
        driver=backend.driver.copy_from if backend.driver else None,
    )
    context = context_of(backend)
    project = Project(Renderer(templates, context))
    header = ""
    try:
        header = project.renderer.render(_HEADER)
    except InputError as error:
        problems.extend(error)
    check_language(backend, templates, project.renderer)
    origins: dict[str, Template] = {}
    for template in templates.chosen.values():
        try:
            if is_for_kernels(template, backend):
                outputs = device_sources(template, project.renderer, backend)
            else:
                outputs = _outputs(template, project.renderer, context)
            for name, data in outputs:
                _check_output(name, data, template, origins, problems)
                if is_users(name) or (name == IGNORE_FILE and not template.is_added):
                    project.seeds[name] = data
                else:
                    project.files[name] = _with_header(name, data, header)
        except InputError as error:
            problems.extend(error)
    for name, template in origins.items():
        if any(str(parent) in origins for parent in PurePosixPath(name).parents):
            what = f"gives {name}, but another template makes a file of its folder"
            problems.add(template.as_a_whole(), what, "Rename one of them.")
    problems.raise_if_any()

    project.files = dict(sorted(project.files.items()))
    if IGNORE_FILE in project.files:
        usual = project.renderer.render(BUILTIN + IGNORE_FILE)
        project.displaced_seeds[IGNORE_FILE] = usual.encode()
    for built_in, _ in templates.overrides():
        project.overridden[built_in.name] = content_hash(built_in.path.read_bytes())
    project.notices = [
        f"{template.path} overrides nothing, and no template used it"
        for output, template in templates.chosen.items()
        if output.startswith(PARTIALS)
        and output not in templates.built_in
        and template not in project.renderer.loaded
    ]
    project.notices += backend.notices
    return project


def _outputs(
    template: Template, renderer: Renderer, context: Mapping[str, Any]
) -> Iterator[tuple[str, bytes]]:
    if template.output.startswith(PARTIALS):
        return
    name = re.sub("^package(?=/|_autoload/)", context["backend"].package, template.output)
    targets: dict[str, dict[str, Any]] = {name: {}}
    if PER_OPERATOR in name:
        targets = {
            name.replace(PER_OPERATOR, operator.identifier): {"operator": operator}
            for operator in context["operators"]
        }
    for placeholder, tables in _PER_TABLE.items():
        if placeholder in name:
            targets = {name.replace(placeholder, t.module): {"_table": t} for t in context[tables]}
    for target, extra in targets.items():
        if not template.name.endswith(SUFFIX):
            yield target, with_lf(template.path.read_bytes())
        elif (text := renderer.render(template.output, **extra)).strip():
            yield target, text.encode()


def _check_output(
    name: str, data: bytes, template: Template, origins: dict[str, Template], problems: Problems
) -> None:
    if not may_write(name):
        problems.add(template.as_a_whole(), f"cannot write to {name!r}", "Rename the template.")
    elif (other := origins.setdefault(name.lower(), template)) is not template:
        what = f"gives {name}, as {other.name} does"
        problems.add(template.as_a_whole(), what, "Rename one of them.")
    elif template.is_users and name.endswith((".py", ".pyi")):
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(data)
        except (SyntaxError, ValueError) as error:
            line = (getattr(error, "text", None) or "").strip()
            what = f"gives {name}, which is not valid Python: {error}"
            problems.add(template.as_a_whole(), what, f"Correct what gives this line: {line}")


def _with_header(name: str, data: bytes, header: str) -> bytes:
    mark = _COMMENTS.get(PurePosixPath(name).suffix)
    if mark is None or not header.strip() or not data:
        return data
    # Python would take 'coding:' in the first two lines for the file's encoding.
    text = re.sub("(?<=coding)(?=[:=])", " ", header.strip())
    lines = ("".join(c if c.isprintable() else " " for c in line) for line in text.splitlines())
    comment = "".join(f"{mark} {line}".rstrip() + "\n" for line in lines).encode() + b"\n"
    data = data.removeprefix(b"\xef\xbb\xbf")
    start = data.find(b"\n") + 1 if data.startswith(b"#!") else 0
    return data[:start] + comment + data[start:]
