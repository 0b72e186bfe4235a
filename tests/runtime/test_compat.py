"""PyTorch's private names are used through compat, and a feature that lacks one fails alone."""

import ast
import re
import sys
from pathlib import Path

import pytest
import torch
from backendgen._runtime import compat

ROOT = Path(__file__).parents[2]
SOURCES = sorted([*(ROOT / "runtime").rglob("*.py"), *(ROOT / "templates").rglob("*.py")])
TABLE = {name: spelling for names in compat._NAMES.values() for name, spelling in names.items()}


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name != "_"


def is_private_path(path):
    return bool(re.fullmatch(r"torch([.:]\w+)+", path)) and any(
        map(is_private, re.split("[.:]", path))
    )


def private_uses(source):
    """A private attribute counts unless the file defines it, or it names an ATen operator."""
    nodes = list(ast.walk(ast.parse(source)))
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    own.add("_replace")  # A named tuple's, and public.
    for node in nodes:
        match node:
            case ast.Attribute(ast.Name("self" | "cls"), name, ast.Store()):
                own.add(name)
            case ast.Name(name, ast.Store()):
                own.add(name)

    def is_foreign(name):
        return is_private(name) and name not in own and not hasattr(torch.ops.aten, name)

    for node in nodes:
        match node:
            case ast.Import(names):
                yield from filter(is_private_path, (each.name for each in names))
            case ast.ImportFrom(module, names, 0):
                yield from filter(is_private_path, (f"{module}.{each.name}" for each in names))
            case ast.Constant(str(text)) if is_private_path(text):
                yield text
            case ast.Attribute(ast.Name("sys")):
                pass  # Python documents these.
            case ast.Attribute(_, name) if is_foreign(name):
                yield name
            case ast.Call(
                ast.Name("getattr" | "hasattr" | "setattr"), [_, ast.Constant(name), *_]
            ) if is_foreign(name):
                yield name


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("import torch._dynamo.config as settings", ["torch._dynamo.config"]),
        ("from torch.utils._pytree import tree_map", ["torch.utils._pytree.tree_map"]),
        ("from torch import Tensor, _C", ["torch._C"]),
        ("torch._C.DispatchKey; op._schema", ["_schema", "_C"]),
        ("getattr(tensor, '_base', None)", ["_base"]),
        ("import_module('torch._inductor')", ["torch._inductor"]),
        ("torch.ops.aten._unsafe_view.default; torch.__version__; x._neg_view()", []),
        ("self._count = 0; other._count; from ._runtime import _x", []),
    ],
)
def test_what_counts_as_a_private_name(source, found):
    assert list(private_uses(source)) == found


def test_only_compat_uses_private_names():
    # Private names of transformers and Lightning. Each adapter checks for its own on import.
    of_other_libraries = {"_n_gpu", "_parallel_devices"}
    sources = {path.relative_to(ROOT).as_posix(): path.read_text() for path in SOURCES}
    assert list(private_uses(sources.pop("runtime/compat.py")))
    found = {
        name: uses
        for name, source in sources.items()
        if (uses := sorted(set(private_uses(source)) - of_other_libraries))
    }
    assert not found, "Add these to the table in runtime/compat.py, and use them from there."


def test_what_is_asked_of_compat_is_in_its_table():
    # A type checker accepts any name from a module that has __getattr__.
    asked = set()
    for path in [*SOURCES, *(ROOT / "codegen").rglob("*.py")]:
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Attribute(ast.Name("compat"), name):
                    asked.add(name)
                case ast.ImportFrom(str(module), names) if module.split(".")[-1] == "compat":
                    asked.update(each.name for each in names)
    assert "schema_of" in asked
    assert {name for name in asked if name not in TABLE and name not in vars(compat)} == set()


def test_this_release_has_every_name():
    assert len(TABLE) == sum(map(len, compat._NAMES.values())), "A name is there twice."
    instances = {"OpOverload": torch.ops.aten.add.Tensor, "Tensor": torch.ones(2)[0]}
    for name, spelling in TABLE.items():
        found = getattr(compat, name)
        if (instance := instances.get(spelling.partition(".")[0])) is not None:
            found = found(instance)
        assert found is not None, name


def test_a_variable_is_read_anew_each_time():
    with torch.autograd.forward_ad.dual_level():
        assert compat.forward_ad_level() == 0
    assert compat.forward_ad_level() == -1


def test_a_missing_attribute_or_module_is_named(monkeypatch):
    release = re.escape(f"PyTorch {torch.__version__} has no")
    with pytest.raises(ImportError, match=rf"{release} OpOverload\._schema, .* for any use"):
        compat.schema_of(object())
    monkeypatch.delitem(vars(compat), "decomposition_table", raising=False)
    monkeypatch.setitem(sys.modules, "torch._decomp", None)
    with pytest.raises(ImportError, match=rf"{release} torch\._decomp\.\w+, .* for decomposing"):
        from backendgen._runtime.compat import decomposition_table  # noqa: F401
    assert not hasattr(compat, "no_such_name")


@pytest.fixture
def outcomes(run_python):
    def run(scenario):
        script = Path(__file__).parent / "scripts" / "without_names.py"
        lines = run_python(script, scenario).stdout.splitlines()
        return dict(line.split(" ", 1) for line in lines)

    return run


def test_optional_features_fail_alone(outcomes):
    ended = outcomes("without_optional_features")
    assert (ended["eager"], ended["operator"]) == ("24.0", "0.0")
    for label, name, feature in [
        ("formula", "torch._C._is_fwd_grad_enabled", "differentiating"),
        ("vmap", "torch._C._functorch.current_level", "torch.vmap"),
        ("distributed", "torch.distributed.ProcessGroup._register_backend", "torch.distributed"),
    ]:
        expected = f"{torch.__version__} has no {name}, which this backend needs for {feature}"
        assert expected in ended[label]


def test_the_graph_backend_outlives_a_name_of_inductors(outcomes):
    ended = outcomes("without_inductor")
    assert "has no torch._inductor.scheduler.BaseScheduling" in ended["warning"]
    assert ended["compiled"] == "2.0"
