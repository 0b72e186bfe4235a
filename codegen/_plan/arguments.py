"""Look up the arguments that an entry names."""

from .._aten.signature import Signature, Value
from .._errors import Location, Problems
from .._schema.kinds import Record


class Arguments:
    """A signature's arguments, by their own names and by their names in Python."""

    def __init__(self, signature: Signature, problems: Problems) -> None:
        self.identifiers = tuple(each.identifier for each in signature.arguments)
        self._by_name = {
            name: each for each in signature.arguments for name in (each.name, each.identifier)
        }
        self._problems = problems

    def get(self, name: str) -> Value | None:
        return self._by_name.get(name)

    def find(self, name: str, location: Location, *, tensor: bool = False) -> Value | None:
        """Like `get`, but reports an unknown name, and with `tensor` a non-tensor argument."""
        argument = self.get(name)
        if argument is None:
            self._problems.unknown(location, "argument", name, self.identifiers)
        elif tensor and not argument.is_tensor:
            what = f"'{name}' is {argument.type}, not a tensor"
            self._problems.add(location, what, "Name a tensor argument.")
            return None
        return argument

    def find_all(
        self, names: tuple[str, ...], record: Record, key: str, *, tensor: bool = False
    ) -> list[Value]:
        found = (
            self.find(name, record.where(key, i), tensor=tensor) for i, name in enumerate(names)
        )
        return [argument for argument in found if argument]
