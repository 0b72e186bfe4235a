"""The backend under test."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import re
import traceback
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import torch

from ...._runtime.dtypes import name_of
from ...._runtime.ops.ways import Tolerance
from ..model import Backend, ConformError, Status
from .trial import LeftOut, tensors_in

# Given as the package, this runs the checks on the CPU, to find faults in the checks themselves.
_SELF_TEST = "_cpu"


@dataclass(frozen=True)
class Device:
    backend: Backend

    @classmethod
    def load(cls, package: str, expected_name: str, junk_memory: bool = True) -> Device:
        if junk_memory:
            os.environ.setdefault(f"TORCH_{expected_name.upper()}_JUNK_MEMORY", "1")
        os.environ.setdefault(f"TORCH_{expected_name.upper()}_FALLBACK", "allow")
        os.environ.setdefault(f"TORCH_{expected_name.upper()}_STAGING", "allow")
        torch.set_num_threads(1)
        name = "cpu" if package == _SELF_TEST else _import_backend(package)
        counts_fallbacks = hasattr(getattr(torch, name), "fallback_counts")
        counts_staging = counts_fallbacks and hasattr(getattr(torch, name), "staging_counts")
        return cls(Backend(package, name, str(torch.__version__), counts_fallbacks, counts_staging))

    @property
    def name(self) -> str:
        return self.backend.device

    @functools.cached_property
    def _config(self) -> Any:
        """The settings of a backend that backendgen has generated, or None."""
        return getattr(getattr(torch, self.name), "_config", None)

    @property
    def dtypes(self) -> tuple[str, ...] | None:
        """The dtypes that the backend's schema allows. None means all."""
        return getattr(self._config, "dtypes", None)

    def has(self, dtype: str) -> bool:
        return dtype in (self.dtypes or [dtype])

    def require_room_for(self, values: Any) -> None:
        """Raise LeftOut if the device cannot hold a tensor in `values`, for its dtype or range."""
        for tensor in tensors_in(values) if self.dtypes else ():
            name = name_of(tensor.dtype)
            if not self.has(name) and (name != "uint8" or tensor.numel()):
                raise LeftOut(f"the device has no {name}")
            is_narrowed = name == "int64" and self._config.narrows_int64
            if is_narrowed and tensor.is_cpu and not torch.equal(tensor, tensor.int().long()):
                raise LeftOut("a value does not fit the device's int32")

    def fallbacks(self) -> Counter[str]:
        return self._counts("fallback_counts")

    def decompositions(self) -> Counter[str]:
        return self._counts("decomposition_counts")

    def stagings(self) -> Counter[str]:
        return self._counts("staging_counts")

    def status(
        self, fallbacks: Collection[str], staged: Collection[str], decomposed: Collection[str] = ()
    ) -> Status:
        """The status of calls that were right, given the operators whose counters rose."""
        if not self.backend.counts_fallbacks:
            return Status.RIGHT
        if fallbacks:
            return Status.FALLBACK
        if staged:
            return Status.STAGED
        return Status.DECOMPOSED if decomposed else Status.NATIVE

    @contextlib.contextmanager
    def noting_staged(self, operators: set[str]) -> Iterator[None]:
        """Add to `operators` the names of the operators that are staged inside the block."""
        before = self.stagings()
        try:
            yield
        finally:
            operators.update(self.stagings() - before)

    @contextlib.contextmanager
    def noting_accuracy(self, stated: list[Tolerance]) -> Iterator[None]:
        """Add to `stated` the `accuracy` of each way that serves a call inside the block."""
        served: Callable[[], Counter[Any]] = getattr(getattr(torch, self.name), "_served", Counter)
        before = served()
        yield
        accuracies = (each.accuracy for each in served() - before)
        stated += [Tolerance(*each) for each in accuracies if each]

    def _counts(self, function: str) -> Counter[str]:
        counts: dict[object, int] = getattr(getattr(torch, self.name), function, dict)()
        return Counter({str(operator): count for operator, count in counts.items()})


def is_refusal_of_a_dtype(error: Exception) -> bool:
    return bool(re.search(r"^Cannot make a torch\.\w+ tensor on|holds int64 as int32", str(error)))


def _import_backend(package: str) -> str:
    try:
        importlib.import_module(package)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{package}.".startswith(f"{error.name}."):
            raise ConformError(
                f"There is no package {package!r} to import. Install the backend's project, "
                "or put its folder on PYTHONPATH."
            ) from None
        trace = "".join(traceback.format_exception(error, limit=-5)).rstrip()
        raise ConformError(f"Importing {package} failed:\n{trace}") from None
    name = torch._C._get_privateuse1_backend_name()
    if not hasattr(torch, name):
        raise ConformError(
            f"Importing {package} registered no PrivateUse1 device. Name the package that does, "
            "such as torch_acme."
        )
    try:
        torch.ones(2, dtype=torch.bool).to(name).as_strided((1,), (1,), 1).cpu()
    except Exception as error:
        raise ConformError(
            f"The checks need to copy a tensor to {name!r}, view it with as_strided and copy it "
            f"back, and that failed:\n{type(error).__name__}: {error}"
        ) from None
    return name
