"""The template context of generated kernels, and the source files rendered from it."""

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .._errors import Problems
from .._plan.backend import Backend
from .._plan.device_dtypes import DeviceDTypes
from .._runtime.dtypes import IN_KERNELS
from .._runtime.kernels.declaration import BUFFER_COUNTS, Declaration, declare
from .._schema import dtypes
from .formulas import formula_context
from .renderer import Renderer
from .templates import KERNELS, LANGUAGES, SUFFIX, Template, TemplateSet

_PER_FORMULA = "__formula__.c"
# The sources that every backend with a language gets. The other built-in sources are rendered only
# for a schema that extends `portable`, whose launchers use them.
_ALWAYS = ("prelude.h", "fused.h", "copy.c")
_EXPORTS = ("suffix", "run", "prelude", "entry")


@dataclass(frozen=True)
class _CType:
    """How the C that all languages share spells a dtype."""

    computed: str
    stored: str
    load: str
    store: str
    from_word: str
    lowest: str = "-INFINITY"
    highest: str = "INFINITY"


def _c_type(name: str) -> _CType:
    if name == "bool":
        return _CType("bool", "uint8", "(bool)", "(uint8)(bool)", "(bool)", "0", "1")
    if name in ("float16", "bfloat16"):
        return _CType("float", "uint16", f"load_{name}", f"store_{name}", "float_of_bits")
    if name in ("float32", "float64"):
        real = "float" if name == "float32" else "double"
        return _CType(real, real, "", f"({real})", f"{real}_of_bits")
    highest = 2 ** (int(name.partition("int")[2]) - 1) - 1
    limits = ("0", "-1") if name.startswith("u") else (f"(-{highest} - 1)", str(highest))
    return _CType(name, name, "", f"({name})", f"({name})", *limits)


def sources_context(backend: Backend) -> dict[str, Any]:
    return {
        "_language": backend.language and _language(backend),
        "_c_dtypes": {name: _c_type(name) for name in IN_KERNELS},
        "_buffer_counts": BUFFER_COUNTS,
        "_declare": functools.partial(_declare, backend.dtypes),
    }


def _declare(held: DeviceDTypes, signature: str, choices: Mapping[str, str]) -> Declaration:
    def expanded(listed: str) -> list[str]:
        words = listed.replace(",", " ").split()
        names = (name for word in words for name in dtypes.GROUPS.get(word, (word,)))
        return list(dict.fromkeys(map(held.stored, names)))

    signature = re.sub(r"\w+(?= ?\*)", lambda tensor: held.stored(tensor[0]), signature)
    return declare(signature, {name: expanded(listed) for name, listed in choices.items()})


def _language(backend: Backend) -> str:
    return f"{LANGUAGES}{backend.language}{SUFFIX}"


def check_language(backend: Backend, templates: TemplateSet, renderer: Renderer) -> None:
    """Raise `InputError` if the language's template is missing or incomplete.

    Otherwise every kernel's template would report the same error.
    """
    if not (backend.language and backend.schema.driver):
        return
    problems = Problems()
    if template := templates.find(_language(backend)):
        for name in _EXPORTS:
            if renderer.exported(template.name, name) is None:
                fix = f"A language has {', '.join(_EXPORTS)}. Start from {LANGUAGES}c{SUFFIX}."
                problems.add(template.as_a_whole(), f"the language lacks '{name}'", fix)
    else:
        known = (k.removeprefix(LANGUAGES) for k in templates.chosen if k.startswith(LANGUAGES))
        location = backend.schema.driver.where("language")
        problems.unknown(location, "language", backend.language, known)
    problems.raise_if_any()


def is_for_kernels(template: Template, backend: Backend) -> bool:
    """Whether `device_sources` renders the template. Other files here are treated as usual."""
    if not template.is_added:
        return template.output.startswith((KERNELS, LANGUAGES))
    is_source = template.output.endswith(".c") or template.output.startswith(f"{KERNELS}_")
    return bool(backend.language) and (
        (template.output.startswith(KERNELS) and is_source)
        or template.output + SUFFIX == _language(backend)
    )


def device_sources(
    template: Template, renderer: Renderer, backend: Backend
) -> Iterator[tuple[str, bytes]]:
    name = template.output.removeprefix(KERNELS)
    targets: dict[str, dict[str, Any]] = {}
    if not backend.language or template.output.startswith(LANGUAGES):
        return
    if name == _PER_FORMULA:
        root = backend.schema_path
        targets = {
            f"formulas/{each.identifier}.c": {"formula": formula_context(each, root)}
            for each in backend.formulas.values()
        }
    elif name in _ALWAYS or template.is_added or "portable" in backend.kernels.libraries:
        targets = {} if name.startswith("_") else {name: {}}
    suffix = renderer.exported(_language(backend), "suffix")
    for target, extra in targets.items():
        file = target.removesuffix(".c") + suffix if target.endswith(".c") else target
        text = renderer.render(template.output, **extra)
        yield f"{backend.schema.backend.package}/_sources/{file}", text.encode()
