"""No import in the generator or the runtime runs against the order of their layers."""

import ast
import re
from importlib.util import resolve_name

import pytest

# The layers, lowest first. Packages in one inner list do not import each other.
GENERATOR = [
    ["_errors"],
    ["_files", "_installation", "_layout"],
    ["_cache"],
    ["_schema", "_aten"],
    ["_formula"],
    ["_plan"],
    ["_emit"],
    ["_project"],
    ["_tools"],
    ["_cli"],
]
BRIDGE = [["driver"], ["device", "structured"], ["ops"]]


def runtime_layers(folder):
    """As the runtime's docstring lists them."""
    text = ast.get_docstring(ast.parse((folder / "__init__.py").read_text()))
    return [line.split(", ") for line in re.findall(r"^    (\w+(?:, \w+)*)", text, re.MULTILINE)]


def imports(folder, root):
    """Each part of the package `root` that a file imports, even inside a function."""
    for path in sorted(folder.rglob("*.py")):
        parts = path.relative_to(folder).with_suffix("").parts
        if parts[0] in ("__init__", "_runtime"):
            continue
        package = ".".join([root, *parts[:-1]])
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                names = [f"{module}.{alias.name}" for alias in node.names]
            else:
                names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            for name in names:
                part = name.removeprefix(f"{root}.").split(".")[0]
                if name.startswith("backendgen."):
                    yield f"{path}:{node.lineno}", parts[0], part


def includes(folder):
    for path in sorted(folder.glob("*/*")):
        for part in re.findall(r'#include "(?:\.\./)?(\w+)/', path.read_text()):
            if (folder / part).is_dir():
                yield str(path), path.parent.name, part


def running_back(arrows, layers):
    height = {name: index for index, line in enumerate(layers) for name in line}
    return [
        f"{place}: {source} uses {target}"
        for place, source, target in arrows
        if source != target and not height.get(target, len(layers)) < height.get(source, -1)
    ]


def test_the_generator_is_a_one_way_pipeline(repository):
    # The runtime is a library to the generator, below all of it.
    layers = [["_runtime"], *GENERATOR]
    assert running_back(imports(repository / "codegen", "backendgen"), layers) == []


def test_the_runtime_follows_its_docstring_and_never_imports_the_generator(repository):
    folder = repository / "runtime"
    assert running_back(imports(folder, "backendgen._runtime"), runtime_layers(folder)) == []


def test_the_device_side_of_the_bridge_knows_nothing_of_operators(repository):
    arrows = list(includes(repository / "runtime/csrc"))
    assert ("ops", "device") in {arrow[1:] for arrow in arrows}
    assert running_back(arrows, BRIDGE) == []


@pytest.mark.parametrize(
    "line",
    [
        "from .._emit.literals import python",
        "from .. import _emit",
        "import backendgen._emit.python",
        "def late():\n    from backendgen._emit import c",
    ],
)
def test_an_import_that_runs_back_is_found_however_it_is_written(work, line):
    path = work.write("_plan/step.py", f"from .._aten import forms\n{line}\n")
    (found,) = running_back(imports(work.root, "backendgen"), GENERATOR)
    assert found.startswith(str(path)) and found.endswith("_plan uses _emit")
