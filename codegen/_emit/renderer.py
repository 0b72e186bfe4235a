"""Run Jinja, and report a template's mistakes by file and line."""

import contextlib
import pickle
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.bccache import Bucket
from jinja2.sandbox import SandboxedEnvironment

from .._cache import cache_path, fingerprint, keep
from .._errors import InputError, Problem, Problems, did_you_mean, quoted
from .._installation import TEMPLATES
from .._schema.document import read_text
from . import literals
from .templates import BUILTIN, SUFFIX, Template, TemplateSet


class _Environment(SandboxedEnvironment):
    """A sandbox in which templates cannot reach the file system."""

    templates: TemplateSet

    def join_path(self, template: str, parent: str) -> str:
        # Jinja calls this for each name that a template includes, imports or extends.
        if successor := self.templates.successor(template):
            new = BUILTIN * template.startswith(BUILTIN) + successor.name
            raise jinja2.TemplateRuntimeError(f"{template} has moved to {new}")
        return template

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        return not isinstance(obj, PurePath) and super().is_safe_attribute(obj, attr, value)

    def getattr(self, obj: Any, attribute: str) -> Any:
        # A key wins over a method, so that `vars.items` is the user's variable and not dict.items.
        if isinstance(obj, Mapping) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


class _BuiltInBytecode(jinja2.BytecodeCache):
    """Caches the compiled built-in templates. Compiling them would take a quarter of each run."""

    def __init__(self) -> None:
        # Compiled code also depends on the environment's settings, and on its filters.
        version = f"{jinja2.__version__} {sys.version}"
        digest = fingerprint(version, (Path(__file__), Path(literals.__file__)))
        self._folder = cache_path(f"templates-{digest}")

    def get_cache_key(self, name: str, filename: str | None = None) -> str:
        is_built_in = Path(filename or "").is_relative_to(TEMPLATES)
        return super().get_cache_key(name, filename) if is_built_in else ""

    def load_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            bucket.bytecode_from_string((self._folder / bucket.key).read_bytes())

    def dump_bytecode(self, bucket: Bucket) -> None:
        if bucket.key:
            keep(self._folder / bucket.key, bucket.bytecode_to_string())


class Renderer:
    def __init__(self, templates: TemplateSet, context: Mapping[str, Any]) -> None:
        self.loaded: set[Template] = set()
        self._templates = templates
        self._context = context
        self._environment = _Environment(
            loader=jinja2.FunctionLoader(self._load),
            bytecode_cache=_BuiltInBytecode(),
            extensions=["jinja2.ext.do"],
            undefined=jinja2.StrictUndefined,
            autoescape=lambda name: (name or "").removesuffix(SUFFIX).endswith((".html", ".xml")),
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        self._environment.templates = templates
        self._environment.filters.update(literals.FILTERS)
        # An imported macro sees Jinja's globals, but not the render context.
        self._environment.globals.update(context)

    def render(self, name: str, **extra: Any) -> str:
        """Raises `InputError` at the line that failed."""
        template = self._templates.find(name)
        assert template is not None
        try:
            if template.is_users and template not in self.loaded:
                self._check_blocks(template)
            prefix = BUILTIN * name.startswith(BUILTIN)
            text = self._environment.get_template(prefix + template.name).render(extra)
            text.encode()
        except InputError:
            raise
        except Exception as error:
            raise InputError(self._explain(error, template)) from None
        return text

    def exported(self, name: str, variable: str) -> Any:
        """What a template sets at its top level, or None."""
        self.render(name)
        return getattr(self._environment.get_template(name).module, variable, None)

    def _load(self, name: str) -> tuple[str, str, None] | None:
        template = self._templates.find(name)
        if template is None:
            return None
        self.loaded.add(template)
        return _source(template), str(template.path), None

    def _parse(self, template: Template) -> nodes.Template:
        return self._environment.parse(_source(template), template.name, str(template.path))

    def _check_blocks(self, template: Template) -> None:
        """Report a block that no parent template has. Jinja would silently ignore it."""
        problems = Problems()
        tree = parent_tree = self._parse(template)
        seen = [template]
        inherited: list[str] = []
        while (extends := parent_tree.find(nodes.Extends)) is not None:
            name = getattr(extends.template, "value", None)
            parent = self._templates.find(name) if isinstance(name, str) else None
            if parent is None:
                return
            if parent in seen:
                fix = f'To extend the built-in template, write "{BUILTIN}{template.name}".'
                problems.add(seen[-1].location(extends.lineno), "a template extends itself", fix)
                problems.raise_if_any()
            seen.append(parent)
            parent_tree = self._parse(parent)
            inherited += [block.name for block in parent_tree.find_all(nodes.Block)]
        for block in tree.body if len(seen) > 1 else ():
            if isinstance(block, nodes.Block) and block.name not in inherited:
                problems.unknown(template.location(block.lineno), "block", block.name, inherited)
        problems.raise_if_any()

    def _explain(self, error: Exception, rendering: Template) -> Problem:
        every = (*self._templates.built_in.values(), *self._templates.chosen.values())
        by_file = {str(template.path): template for template in every}
        frames = [
            (f.f_code.co_filename, line) for f, line in traceback.walk_tb(error.__traceback__)
        ]
        if isinstance(error, jinja2.TemplateSyntaxError):
            frames.append((error.filename or "", error.lineno))
        places = [(by_file[file], line) for file, line in frames if file in by_file]
        # Prefer a line in the user's template, even if the error arose inside a built-in macro.
        places = [place for place in places if place[0].is_users] or places
        template, line = places[-1] if places else (rendering, 1)

        what, fix = f"{type(error).__name__}: {error}", "Correct the template."
        if isinstance(error, jinja2.TemplateNotFound):
            prefix = BUILTIN if str(error.name).startswith(BUILTIN) else ""
            names = (prefix + each.name for each in every)
            what = f"no template {quoted(str(error.name))}"
            fix = did_you_mean(str(error.name), names) or "See 'backendgen templates list'."
        elif isinstance(error, jinja2.UndefinedError):
            what = str(error).replace("'mappingproxy object'", "the mapping")
            fix = "'backendgen templates context SCHEMA' prints what templates can use."
        elif isinstance(error, jinja2.TemplateError):
            what = error.message or what
        return Problem(template.location(line), what, fix)


def _source(template: Template) -> str:
    text = read_text(template.path)
    # A file without the .jinja suffix is no template, so an `include` of it must give it verbatim.
    return text if template.name.endswith(SUFFIX) else f"{{{{ {text!a} | safe }}}}"
