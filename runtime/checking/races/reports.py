"""The text of a `RaceError`: the two accesses with their source lines, and the wait to add."""

from ...config import config
from ..origin import Origin
from .accesses import HOST, Access, device_of, id_of


def missing_wait(earlier: Access, later: Access) -> str:
    if later.stream != HOST:
        what = f"{_place(later.stream)} uses memory that {_place(earlier.stream)} may be using"
        fix = f"Between the two, call {_wait(later.stream, earlier.stream)}."
        return _report(what, _told(earlier), _told(later), fix)
    did = "reused" if later.is_write else "read"
    what = f"pinned memory is {did} while a copy with non_blocking=True may be using it"
    return _report(what, _told(earlier), _told(later), _synchronize(earlier))


def early_reuse(earlier: Access, later: Access, owner: int) -> str:
    if earlier.stream == owner:
        what = (
            f"{_place(later.stream)} uses a new tensor of {_place(owner)}, which may have the "
            "memory of a freed one that is still in use there"
        )
        fix = f"After the new tensor is made, call {_wait(later.stream, owner)}."
    else:
        what = (
            f"a tensor of {_place(owner)} was freed while {_place(earlier.stream)} may be using "
            "it, and a new tensor may have its memory"
        )
        fix = (
            f"Before the first tensor is freed, call its record_stream({_name(earlier.stream)}), "
            f"or {_wait(owner, earlier.stream)}."
        )
    return _report(what, _told(earlier), _told(later), fix)


def changed_upload(upload: Access, noticed: Origin) -> str:
    what = "pinned memory is reused while a copy with non_blocking=True may be using it"
    then = f"code outside PyTorch, such as NumPy, wrote to it before what is {noticed}"
    return _report(what, _told(upload), then, _synchronize(upload))


def _report(what: str, first: str, then: str, fix: str) -> str:
    return f"{what[0].upper()}{what[1:]}\n  first, {first}\n  then, {then}\n  {fix}"


def _told(access: Access) -> str:
    verb = "writes" if access.is_write else "reads"
    what = f"'{access.argument}'" if access.argument else "its result"
    return f"{access.operator} {verb} {what} on {_place(access.stream)}, {access.origin}"


def _synchronize(earlier: Access) -> str:
    return (
        f"Between the two, call {_name(earlier.stream)}.synchronize(), or synchronize an event "
        "that is recorded after the copy."
    )


def _wait(stream: int, awaited: int) -> str:
    return f"{_name(stream)}.wait_stream({_name(awaited)})"


def _place(stream: int) -> str:
    if stream == HOST:
        return "the host"
    which = f"stream {id_of(stream)}" if id_of(stream) else "the default stream"
    return f"{which} of {config.name}:{device_of(stream)}"


def _name(stream: int) -> str:
    if id_of(stream):
        return f"stream_{id_of(stream)}"
    return f"torch.{config.name}.default_stream({device_of(stream)})"
