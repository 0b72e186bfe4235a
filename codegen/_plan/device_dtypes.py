"""The keys `dtypes`, `narrow` and `autocast_dtype` of `backend`."""

from collections.abc import Iterable
from dataclasses import dataclass

from .._errors import Problems
from .._runtime.dtypes import COMPUTED, IN_AUTOCAST
from .._schema import dtypes
from .._schema.model import Backend


@dataclass(frozen=True)
class DeviceDTypes:
    own: tuple[str, ...] | None = None
    """The dtypes that the chip stores. None means all."""
    narrows_int64: bool = False
    autocast: str | None = None

    @property
    def in_torch(self) -> tuple[str, ...] | None:
        """The dtypes that a tensor on the device may have: `own`, and int64 if it is narrowed."""
        return self.own and self.as_in_torch(self.own)

    def has(self, name: str) -> bool:
        return name in (self.in_torch or [name])

    def own_among(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in names if name in (self.own or [name]))

    def as_in_torch(self, stored: Iterable[str]) -> tuple[str, ...]:
        """The dtypes of the tensors that reach a device kernel as one of `stored`."""
        kept = self.own_among(stored)
        return dtypes.expand((*kept, "int64")) if self.narrows_int64 and "int32" in kept else kept

    def stored(self, name: str) -> str:
        return "int32" if self.narrows_int64 and name == "int64" else name


def plan_dtypes(backend: Backend, problems: Problems) -> DeviceDTypes:
    narrows = _narrows_int64(backend, problems)
    own = None if backend.dtypes is None else dtypes.expand(backend.dtypes)
    if own is not None:
        _check_list(backend, own, narrows, problems)
    if narrows:
        own = tuple(name for name in own or COMPUTED if name != "int64")
    halves = DeviceDTypes(own).own_among(IN_AUTOCAST)
    if backend.autocast_dtype not in (None, *halves):
        fix = f"Write {' or '.join(halves)}." if halves else "Remove this: it has no half type."
        what = f"the device cannot autocast to {backend.autocast_dtype}"
        problems.add(backend.where("autocast_dtype"), what, fix)
    usual = halves[0] if own and halves else None
    return DeviceDTypes(own, narrows, backend.autocast_dtype or usual)


def _narrows_int64(backend: Backend, problems: Problems) -> bool:
    narrows = False
    for wide, narrow in backend.narrow.items():
        if (dtypes.SPELLINGS.get(wide), narrow) == ("int64", "int32"):
            narrows = True
        else:
            fix = "Write {int64: int32}. Leave any other dtype out of 'dtypes', to have it refused."
            problems.add(backend.where_key("narrow", wide), "only int64 can be narrowed", fix)
    return narrows


def _check_list(backend: Backend, own: tuple[str, ...], narrows: bool, problems: Problems) -> None:
    where = backend.where_key("dtypes")
    if "bool" not in own:
        problems.add(where, "the device needs bool, for comparisons and masks", "Add bool.")
    if narrows and "int32" not in own:
        problems.add(where, "the device needs int32, to hold int64 in", "Add int32.")
    if narrows and "int64" in (backend.dtypes or ()):
        what = "int64 is listed as the chip's own, and also narrowed"
        problems.add(where, what, "Remove it here. Tensors can still be int64.")
