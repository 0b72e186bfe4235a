"""The names that a derivative formula may use, as in PyTorch's derivatives.yaml."""

import ast
import keyword
from collections.abc import Collection
from dataclasses import dataclass

from .._aten.signature import Signature, Value
from .._schema.expression import Expression

# What the runtime's TensorInfo answers without the tensor's values.
_DESCRIPTIVE = frozenset({"shape", "ndim", "dtype", "device", "dim", "numel", "size"})


@dataclass(frozen=True)
class Results:
    """An operator's results, by the names that formulas give them."""

    values: dict[str, Value]
    synonyms: dict[str, str]
    """Maps `result`, `result0` and so on to a result's own name, if it has one."""

    def find(self, name: str) -> str | None:
        return name if name in self.values else self.synonyms.get(name)


def results_of(signature: Signature) -> Results:
    taken = {argument.identifier for argument in signature.arguments}
    values, synonyms = {}, {}
    for index, result in enumerate(signature.returns):
        numbered = "result" if len(signature.returns) == 1 else f"result{index}"
        name = result.name
        if not name or name in taken or keyword.iskeyword(name) or name.startswith("result"):
            name = numbered
        taken.add(name)
        values[name] = result
        if name != numbered:
            synonyms[numbered] = name
    return Results(values, synonyms)


def value_names(signature: Signature, results: Results) -> dict[str, Value]:
    """The arguments and results."""
    synonyms = {synonym: results.values[name] for synonym, name in results.synonyms.items()}
    return {each.identifier: each for each in signature.arguments} | results.values | synonyms


def gradient_names(results: Results, differentiable: Collection[str]) -> dict[str, Value]:
    """The names that a backward formula may use besides the arguments and results."""
    types = {f"grad_{name}": results.values[name].type for name in differentiable}
    are_flat = len(types) == 1 or set(types.values()) == {"Tensor"}
    types = {
        "grad": next(iter(types.values()), "Tensor"),
        "grads": "Tensor[]" if are_flat else "Any[]",
        **types,
        "grad_input_mask": "bool[]",
    }
    return {name: Value(name, type_) for name, type_ in types.items()}


def tangent_names(signature: Signature, non_differentiable: Collection[str]) -> dict[str, Value]:
    """The names that a forward formula may use besides the arguments and results."""
    names = {}
    for argument in signature.arguments:
        if argument.is_tensor:
            names[f"{argument.name}_p"] = argument
            if argument.name not in non_differentiable:
                names[f"{argument.name}_t"] = argument
    return names


def only_described(expression: Expression) -> set[str]:
    """The variables of which the expression reads only the shape, dtype or device, or `is None`."""
    nodes = list(ast.walk(expression.tree))
    described = {
        node.value
        for node in nodes
        if isinstance(node, ast.Attribute) and node.attr in _DESCRIPTIVE
    }
    described |= {
        node.left
        for node in nodes
        if isinstance(node, ast.Compare) and ast.unparse(node).endswith(("is None", "is not None"))
    }
    read = {node.id for node in nodes if isinstance(node, ast.Name) and node not in described}
    return set(expression.names) - read
