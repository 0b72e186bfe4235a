"""The overload of an operator that PyTorch's other subsystems know it by."""

from dataclasses import dataclass

from .._aten.signature import Signature, Value
from .operators import ResolvedOperator


@dataclass(frozen=True)
class Target:
    """The overload that autograd, autocast and methods attach to: ATen's functional form."""

    name: str
    signature: Signature

    @property
    def namespace(self) -> str:
        return self.name.partition("::")[0]

    @property
    def packet(self) -> str:
        """Its name without namespace and overload."""
        return self.name.partition("::")[2].partition(".")[0]

    @property
    def overload(self) -> str:
        return self.name.partition(".")[2] or "default"

    @property
    def written(self) -> tuple[Value, ...]:
        return tuple(each for each in self.signature.arguments if each.is_mutated)

    @property
    def is_view(self) -> bool:
        return self.signature.returns_view


def target_of(operator: ResolvedOperator) -> Target:
    if operator.is_custom:
        return Target(operator.name, operator.signature)
    return Target(operator.overloads[0].name, operator.overloads[0].signature)


def unique(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    taken.add(name)
    return name
