"""How users call an operator: the package's `ops`, a Tensor `method` and an nn `module`."""

import keyword
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from .._aten.names import attributes
from .._aten.signature import Value
from .._errors import Problems
from .._installation import package_folder
from .._schema.model import Schema
from .operators import ResolvedOperator
from .targets import attribute, default_source, names_in, result_annotation, target_of, unique

_IMPORTED_BY_NN = frozenset({"Any", "Sequence", "Tensor", "torch"})


@dataclass(frozen=True)
class Stub:
    operator: ResolvedOperator
    name: str
    parameters: tuple[str, ...]
    returns: str
    is_overloaded: bool


@dataclass(frozen=True)
class ModuleClass:
    operator: ResolvedOperator
    name: str
    options: tuple[str, ...]
    """The constructor's arguments."""
    constructor: tuple[str, ...]
    forward: tuple[str, ...]
    returns: str
    callee: str
    call: tuple[str, ...]


def methods(
    schema: Schema, operators: Sequence[ResolvedOperator], problems: Problems
) -> Mapping[str, object]:
    custom = sorted((each for each in operators if each.is_custom), key=lambda each: each.key)
    packets = [target_of(operator).packet for operator in custom]
    stubs = [_stub(each, packets.count(target_of(each).packet) > 1) for each in custom]
    classes = _module_classes(operators, problems)
    namespace = attribute("_ops", schema.backend.name)
    return {
        "_stubs": stubs,
        "_stub_uses": _uses((*each.parameters, each.returns) for each in stubs),
        "_packets": {_public(name): attribute(namespace, name) for name in packets},
        "_methods": _tensor_methods(schema, operators, problems),
        "_modules": classes,
        "_module_uses": _uses((*each.constructor, *each.forward, each.returns) for each in classes),
    }


def _stub(operator: ResolvedOperator, is_overloaded: bool) -> Stub:
    name = _public(target_of(operator).packet)
    returns = result_annotation(operator.signature.returns)
    parameters = _declare((each.identifier, each) for each in operator.arguments)
    return Stub(operator, name, parameters, returns, is_overloaded)


def _tensor_methods(
    schema: Schema, operators: Sequence[ResolvedOperator], problems: Problems
) -> dict[str, str]:
    """Each method's name, with the operator that it calls."""
    found: dict[str, str] = {}
    packets: dict[str, str] = {}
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
        elif packets.setdefault(name, target.packet_path) != target.packet_path:
            problems.add(location, f"another operator has the method '{name}'", "Rename one.")
        else:
            # Overloads that share a method leave the choice among them to PyTorch.
            found[name] = target.packet_path if name in found else target.path
    return found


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
    target = target_of(operator)
    taken = {argument.identifier for argument in target.signature.arguments}
    tensors: dict[str, Value] = {}
    options: dict[str, Value] = {}
    values = {}
    for argument in target.signature.arguments:
        parameter = unique("input", taken) if argument.name == "self" else argument.identifier
        (tensors if argument.is_tensor else options)[parameter] = argument
        values[argument.name] = parameter if argument.is_tensor else f"self.{parameter}"
    for option in sorted(options.keys() & attributes("Module")):
        what = f"the module's '{option}' would shadow torch.nn.Module.{option}"
        problems.add(operator.entry.where("module"), what, "Rename the argument.")
    return ModuleClass(
        operator,
        name,
        tuple(options),
        _declare(options.items()),
        _declare(tensors.items()),
        result_annotation(target.signature.returns),
        target.path,
        tuple(target.call_arguments(values)),
    )


def _declare(arguments: Iterable[tuple[str, Value]]) -> tuple[str, ...]:
    parameters: list[str] = []
    for name, argument in arguments:
        if argument.keyword_only and "*" not in parameters:
            parameters.append("*")
        default = default_source(argument)
        annotation = argument.torch_annotation
        parameters.append(f"{name}: {annotation}" + (f" = {default}" if default else ""))
    return tuple(parameters)


def _uses(declarations: Iterable[Iterable[str]]) -> frozenset[str]:
    sources = (source for each in declarations for source in each if source != "*")
    return names_in(re.sub(r"^\w+:", "_:", source) for source in sources)


def _public(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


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
