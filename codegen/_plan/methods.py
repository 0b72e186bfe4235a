"""How users call an operator: a Tensor `method` and an nn `module`."""

import keyword
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from .._aten.names import attributes
from .._aten.signature import Value
from .._errors import Problems
from .._installation import package_folder
from .._schema.model import Schema
from .operators import ResolvedOperator
from .targets import Target, target_of, unique

_IMPORTED_BY_NN = frozenset({"Any", "Sequence", "Tensor", "torch"})


@dataclass(frozen=True)
class ModuleClass:
    operator: ResolvedOperator
    name: str
    parameters: Mapping[str, Value]
    """The operator's arguments. `forward` takes the tensors, and the constructor the others."""

    @property
    def options(self) -> tuple[str, ...]:
        return tuple(name for name, value in self.parameters.items() if not value.is_tensor)


@dataclass(frozen=True)
class Methods:
    of_tensor: Mapping[str, tuple[Target, ...]]
    """Each method's name, with the overloads of one operator that share it."""
    modules: tuple[ModuleClass, ...]


def plan_methods(
    schema: Schema, operators: Sequence[ResolvedOperator], problems: Problems
) -> Methods:
    modules = _module_classes(operators, problems)
    return Methods(_tensor_methods(schema, operators, problems), tuple(modules))


def _tensor_methods(
    schema: Schema, operators: Sequence[ResolvedOperator], problems: Problems
) -> dict[str, tuple[Target, ...]]:
    found: dict[str, tuple[Target, ...]] = {}
    own = (schema.backend.name, f"is_{schema.backend.name}")
    for operator in operators:
        given, target = operator.entry.method, target_of(operator)
        if given is False:
            continue
        location = operator.entry.where("method")
        name = target.packet if given is True else given
        first = target.signature.arguments[:1]
        if not isinstance(name, str) or not _is_name(name):
            fix = "Write true, or a name of letters, digits and underscores."
            problems.add(location, f"{name!r} cannot name a method", fix)
        elif name in own or name in attributes("Tensor"):
            what = f"the method would shadow torch.Tensor.{name}"
            problems.add(location, what, "Give it another name, as 'method: NAME'.")
        elif not first or first[0].type != "Tensor" or first[0].keyword_only:
            what = "a method needs a Tensor as the operator's first argument"
            problems.add(location, what, "Reorder the signature, or remove 'method'.")
        elif name in found and not _share_a_packet(found[name][0], target):
            problems.add(location, f"another operator has the method '{name}'", "Rename one.")
        else:
            found[name] = (*found.get(name, ()), target)
    return found


def _share_a_packet(first: Target, second: Target) -> bool:
    return (first.namespace, first.packet) == (second.namespace, second.packet)


def _module_classes(operators: Sequence[ResolvedOperator], problems: Problems) -> list[ModuleClass]:
    classes: dict[str, ModuleClass] = {}
    for operator in operators:
        name = operator.entry.module
        if name is None:
            continue
        location = operator.entry.where("module")
        if name in nn_classes():
            fix = f"Give it another name, such as Fused{name}."
            problems.add(location, f"the module would shadow torch.nn.{name}", fix)
        elif name in _IMPORTED_BY_NN or not _is_name(name) or not name[0].isupper():
            problems.add(
                location, f"'{name}' cannot name a module", "Write a name like ScaledTanh."
            )
        elif name in classes:
            problems.add(location, f"another operator has the module '{name}'", "Rename one.")
        else:
            classes[name] = _module_class(operator, name, problems)
    return list(classes.values())


def _module_class(operator: ResolvedOperator, name: str, problems: Problems) -> ModuleClass:
    arguments = target_of(operator).signature.arguments
    taken = {argument.identifier for argument in arguments}
    parameters = {
        unique("input", taken) if each.name == "self" else each.identifier: each
        for each in arguments
    }
    module = ModuleClass(operator, name, parameters)
    for option in sorted(set(module.options) & attributes("Module")):
        what = f"the module's '{option}' would shadow torch.nn.Module.{option}"
        problems.add(operator.entry.where("module"), what, "Rename the argument.")
    return module


def _is_name(name: str) -> bool:
    is_plain = name.isascii() and name.isidentifier() and not name.startswith("_")
    return is_plain and not keyword.iskeyword(name)


@cache
def nn_classes() -> frozenset[str]:
    """The classes of torch.nn, read from its source so that torch need not be imported."""
    folder = package_folder("torch") / "nn"
    text = "".join(
        (each / "__init__.py").read_text("utf-8") for each in (folder, folder / "modules")
    )
    return frozenset(re.findall(r'(?:^    "| as )([A-Z]\w*)', text, re.MULTILINE))
