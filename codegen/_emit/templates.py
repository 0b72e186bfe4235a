"""Which template gives which file, once the user's overlays are laid over the built-in ones."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from .._errors import BackendgenError, Location, Problems, Source, did_you_mean
from .._installation import RUNTIME, TEMPLATES, files_under
from .._schema.contracts import RULES
from .._schema.document import read_text
from .moves import in_moved_folder, moved_to

BUILTIN = "builtin/"
"""A prefix that names the built-in template even if an overlay overrides it."""
NEW = "new/"
"""The folder of an overlay that adds files. Elsewhere, an unknown name is reported as a typo."""
PARTIALS = "_partials/"
"""Templates for other templates to use, which give no file."""
KERNELS = "kernels/"
"""The sources of generated kernels. Those whose names start with an underscore only hold macros."""
LANGUAGES = "languages/"
SUFFIX = ".jinja"
IGNORE_FILE = ".gitignore"


@dataclass(frozen=True)
class Template:
    name: str
    """Its path inside its own folder."""
    path: Path
    is_users: bool = False

    @property
    def output(self) -> str:
        """The file that it gives, with the package still called ``package``."""
        return _output_of(self.name)

    @property
    def is_added(self) -> bool:
        return self.name.startswith(NEW)

    def location(self, line: int = 1) -> Location:
        lines = read_text(self.path).splitlines()
        width = len(lines[line - 1]) if line <= len(lines) else 1
        return Location(Source(self.path, tuple(lines)), line, 1, width)

    def as_a_whole(self) -> Location:
        return Location(Source(self.path, ()))


@dataclass(frozen=True)
class TemplateSet:
    built_in: Mapping[str, Template]
    chosen: Mapping[str, Template]
    """The template in effect for each file, after overlays.

    Like `built_in`, it is keyed by `Template.output`, so that ``x.py.jinja`` can override ``x.py``.
    """

    def find(self, name: str) -> Template | None:
        templates = self.built_in if name.startswith(BUILTIN) else self.chosen
        return templates.get(_output_of(name.removeprefix(BUILTIN)))

    def successor(self, name: str) -> Template | None:
        """The built-in template that was called `name` in an earlier release."""
        new = moved_to(_output_of(name.removeprefix(BUILTIN)), self.built_in)
        return self.built_in[new] if new else None

    def overrides(self) -> list[tuple[Template, Template]]:
        """Each built-in template that is replaced, with its replacement."""
        pairs = ((template, self.chosen[output]) for output, template in self.built_in.items())
        return [(old, own) for old, own in pairs if own.is_users and not own.is_added]


def _output_of(name: str) -> str:
    return name.removeprefix(NEW).removesuffix(SUFFIX)


def collect_templates(
    libraries: Mapping[str, Path],
    overlays: Iterable[Path],
    problems: Problems,
    driver: Path | None = None,
) -> TemplateSet:
    roots = {"": TEMPLATES, "package/_runtime/": RUNTIME, "package/_contracts/rules/": RULES}
    roots |= {f"package/_kernels/{name}/": at for name, at in libraries.items()}
    if driver:
        roots["package/_driver/sources/"] = driver
    listed = (
        Template(prefix + name, path)
        for prefix, root in roots.items()
        for name, path in files_under(root).items()
    )
    built_in = {template.output: template for template in listed}
    chosen = dict(built_in)
    for overlay in overlays:
        if not os.path.isdir(overlay):
            raise BackendgenError(f"{overlay}: no such folder of templates")
        own: dict[str, Template] = {}
        for name, path in files_under(overlay).items():
            template = Template(name, path, is_users=True)
            if _has_a_place(template, built_in, own, problems):
                own[template.output] = template
        chosen |= own
    return TemplateSet(built_in, dict(sorted(chosen.items())))


def _has_a_place(
    template: Template,
    built_in: Mapping[str, Template],
    siblings: Mapping[str, Template],
    problems: Problems,
) -> bool:
    name, output = template.name, template.output
    if not template.is_added and (successor := moved_to(output, built_in)):
        new = built_in[successor].name
        what = f"the template that this overrides has moved to {new}"
        fix = f"Run 'backendgen templates export {new} -o DIR', and make your change there."
    elif (
        template.is_added and output.endswith((".cpp", ".h")) and (place := in_moved_folder(output))
    ):
        # The bridge is built from the sources in its current folders, so a source added to a former
        # folder would silently be left out.
        what, fix = "the bridge's sources have moved", f"Move this to {NEW}{place}."
    elif output in siblings:
        what, fix = f"gives the same file as {siblings[output].name}", "Keep one of them."
    elif template.is_added and output in built_in and output != IGNORE_FILE:
        what, fix = (
            "a built-in template gives this file",
            f"To override it, move this out of {NEW}.",
        )
    elif not name.startswith((NEW, PARTIALS, LANGUAGES)) and output not in built_in:
        names = [built_in[each].name for each in built_in if not moved_to(each, built_in)]
        same_file = [each for each in names if each.endswith(f"/{name.rpartition('/')[2]}")]
        nearest = did_you_mean(name, same_file) or did_you_mean(name, names)
        if same_file and not nearest:
            nearest = f"Did you mean '{same_file[0]}'?"
        what = "overrides no built-in template"
        fix = f"{nearest} To add a file to the project, move this to {NEW}{name}.".strip()
    else:
        return True
    problems.add(template.as_a_whole(), what, fix)
    return False
