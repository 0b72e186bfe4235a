"""`verify`: turning the checks on and off, and reporting the first disagreement."""

import contextlib
import functools
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from .. import compat
from ..bridge import native
from ..config import config
from ..dispatch import fused as routes
from ..dispatch.fused import Run
from ..dtypes import name_of
from ..ops.signature import Arguments, signature_of, tensors_in
from ..ops.ways import Fused, Tolerance, Way
from .call import Call, is_number, on_host
from .cpu import NoReference, can_reach_cpu, fault_in, is_random
from .freedoms import DEVICE_SPECIFIC
from .gradients import fault_in_gradients, gradients_of
from .layouts import fault_in_layouts
from .origin import here
from .races.session import unwatched
from .reproducer import save_reproducer


class VerificationError(AssertionError):
    """A kernel disagrees with the CPU."""


class verify:
    """Check every kernel against the CPU from now on, and raise at the first that disagrees.

    The setting holds for all threads, since backward runs in other threads. Used as a context
    manager, it restores the previous state. `verify(False)` turns the checks off.

    `rtol` replaces the relative tolerance of every dtype, and `atol` adds an absolute one. `skip`
    names operators to leave unchecked, such as "mm" or "add.Tensor". The inputs of a call that
    fails are saved in a new folder under `save_to`, unless that is None.
    """

    checked: Counter[str]
    """How many calls of each operator agreed with the CPU."""
    unchecked: Counter[str]
    """How many calls of each operator were random, skipped, or impossible on the CPU."""

    def __init__(
        self,
        enabled: bool = True,
        *,
        rtol: float | None = None,
        atol: float = 0.0,
        skip: Iterable[str] = (),
        save_to: str | os.PathLike[str] | None = f"{config.name}-verify",
    ) -> None:
        if not (atol >= 0 and (rtol is None or rtol >= 0)):
            raise ValueError(f"Tolerances cannot be negative, but got rtol={rtol}, atol={atol}.")
        self.checked, self.unchecked = Counter(), Counter()
        self._rtol, self._atol = rtol, atol
        self._skipped = set(map(_qualified, [skip] if isinstance(skip, str) else skip))
        self._folder = None if save_to is None else Path(save_to).absolute()
        self._session = self if enabled else None
        self._previous = _state.exchange(self._session)

    def __enter__(self) -> "verify":
        _state.exchange(self._session)
        return self

    def __exit__(self, *exception: object) -> None:
        _state.exchange(self._previous)

    def _observe(
        self, name: str, arguments: list[Any], written: list[int], draws: bool
    ) -> Callable[[list[Any], Way | None], None] | None:
        if _thread.is_checking:
            return None
        with _checking():
            call = Call(signature_of(name), arguments, written)
        is_skipped = self._skipped & {name, name.partition(".")[0], f"aten::{call.operator}"}
        is_custom_draw = draws and not name.startswith("aten::")
        is_open = is_custom_draw or is_random(call) or call.operator in DEVICE_SPECIFIC
        if is_skipped or is_open or not can_reach_cpu(call):
            self.unchecked[name] += 1
            return None
        before = _thread.accuracies.copy()

        def finish(results: list[Any], way: Way | None) -> None:
            if way and way.accuracy:
                _thread.accuracies[way.accuracy] += 1
            self._check(call, results, self._stated_since(before), way)

        return finish

    def _stated_since(self, before: Counter[Tolerance]) -> Tolerance:
        """The loosest `accuracy` among the kernels that have run since `before` was copied."""
        used = _thread.accuracies - before
        return functools.reduce(Tolerance.widened, used, Tolerance(atol=self._atol))

    def _observe_fused(self, fused: Fused, arguments: Arguments, run: Run) -> Any:
        if torch.is_autocast_enabled(config.name):
            # Autocast acts on the steps of a composite, which the CPU's reference would not cast.
            self.unchecked[fused.name] += 1
            return run(arguments)
        signature, before = signature_of(fused.name), _thread.accuracies.copy()
        finish = self._observe(fused.name, list(arguments.values()), [], False)
        returned = run(arguments)
        if finish is None:
            return returned
        finish(signature.unpack(returned), fused)
        if torch.is_grad_enabled() and any(t.requires_grad for t in tensors_in(arguments.values())):
            gradients = gradients_of(signature, arguments, run)
            stated = self._stated_since(before)
            with _checking():
                call = Call(signature, list(arguments.values()), [])
                if fault := fault_in_gradients(call, gradients, stated, self._rtol):
                    raise VerificationError(self._report(call, fault, with_gradients=True))
        return returned

    def _check(self, call: Call, results: list[Any], stated: Tolerance, way: Way | None) -> None:
        name = call.signature.name
        with _checking():
            try:
                if changed := call.changed_input():
                    fault: str | None = f"it wrote to its input '{changed}'"
                else:
                    actual = on_host(call.outcome(call.live, results))
                    fault = fault_in_layouts(call, way) or fault_in(
                        call, actual, stated, self._rtol
                    )
            except NoReference:
                self.unchecked[name] += 1
                return
            if fault:
                raise VerificationError(self._report(call, fault))
        self.checked[name] += 1

    def _report(self, call: Call, fault: str, with_gradients: bool = False) -> str:
        arguments = ", ".join(f"{name}={_brief(value)}" for name, value in call.before.items())
        lines = [
            f"{call.signature.name} on {config.name} disagrees with the CPU",
            fault,
            f"arguments: {arguments}",
            str(here()),
        ]
        if self._folder:
            settings = {"rtol": self._rtol, "atol": self._atol or None}
            given: dict[str, Any] = {
                key: value for key, value in settings.items() if value is not None
            }
            try:
                given["save_to"] = None
                script = save_reproducer(call, self._folder, given, with_gradients)
                lines.append(f"to reproduce it, run {script}")
            except (OSError, RuntimeError) as error:
                lines.append(f"the inputs could not be saved in {self._folder}: {error}")
        return "\n  ".join(lines)


class _State:
    def __init__(self) -> None:
        self._session: verify | None = None
        self._turned_on_anomaly_mode = False

    def exchange(self, session: verify | None) -> verify | None:
        previous, self._session = self._session, session
        native.set_observer(session._observe if session else None)
        routes.observer = session._observe_fused if session else None
        # Anomaly mode records the forward line that each step of backward belongs to.
        if session and not torch.is_anomaly_enabled():
            self._turned_on_anomaly_mode = True
            torch.set_anomaly_enabled(True, False)
        elif not session and self._turned_on_anomaly_mode:
            self._turned_on_anomaly_mode = False
            torch.set_anomaly_enabled(False)
        return previous


class _Thread(threading.local):
    def __init__(self) -> None:
        self.is_checking = False
        self.accuracies: Counter[Tolerance] = Counter()
        """How many calls have been served with each stated accuracy."""


_state = _State()
_thread = _Thread()


def verify_collective(
    name: str, find_fault: Callable[[Tolerance, float | None], str | None]
) -> None:
    """Check one collective with the present tolerances. Requires `is_verifying()`."""
    session = _state._session
    assert session is not None
    with _checking():
        fault = find_fault(Tolerance(atol=session._atol), session._rtol)
    if fault:
        raise VerificationError(f"{name} on {config.name} is wrong\n  {fault}\n  {here()}")
    session.checked[name] += 1


def is_verifying() -> bool:
    return _state._session is not None


@contextlib.contextmanager
def _checking() -> Iterator[None]:
    """Hide the check's own operators from `verify`, the race finder and the program's modes."""
    _thread.is_checking = True
    try:
        with (
            compat.DisableTorchFunction(),
            compat.DisableTorchDispatch(),
            torch.no_grad(),
            unwatched(),
        ):
            yield
    finally:
        _thread.is_checking = False


def _qualified(written: str) -> str:
    namespace, _, name = written.rpartition("::")
    base, _, overload = name.partition(".")
    for candidate in [namespace] if namespace else [config.name, "aten"]:
        packet = getattr(getattr(torch.ops, candidate), base, None)
        if packet is not None and (not overload or overload in packet.overloads()):
            return f"{candidate}::{name}"
    raise ValueError(f"Cannot skip {written!r}: there is no such operator.")


def _brief(value: Any) -> str:
    if is_number(value):
        return repr(value.item())
    if isinstance(value, Tensor):
        strides = "" if value.is_contiguous() else f" with strides {value.stride()}"
        return f"{name_of(value.dtype)}{list(value.shape)}{strides}"
    if isinstance(value, list):
        return f"[{', '.join([*map(_brief, value[:8]), *['...'] * (len(value) > 8)])}]"
    return repr(value)
