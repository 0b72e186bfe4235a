"""The object that launches a fused kernel, and whether the device can compile such kernels."""

import functools
import hashlib
import warnings
from typing import Any

import torch

from ...bridge import native
from ...config import config
from ...device.devices import current_device
from ...kernels import loading
from ...kernels.declaration import BUFFER_COUNTS, Kind, declarations_in, declare
from ...ops.ways import Formula
from ..library import NAMESPACE

FAULTS = {
    "outside": native.Fault(IndexError, "index {0} is out of bounds for a dimension of size {1}"),
    "division": native.Fault(RuntimeError, "ZeroDivisionError"),
}
"""The errors that a fused kernel can raise, by the name of the parameter for each."""

_COUNTED_AS = f"{NAMESPACE}::fused_kernel"
_TRIAL = """// kernel trial(Index unused)
INLINE void fused_item(Index item, const Index* words, BUFFERS) {}
"""


class FusedKernel:
    """A kernel that is compiled at its first launch. `real` is its widest floating dtype."""

    def __init__(self, source: str, real: str) -> None:
        assert loading.loader
        (declared,) = declarations_in(source).values()
        unused = min(n for n in BUFFER_COUNTS if n >= declared.buffer_count) - declared.buffer_count
        filled = declare(f"{declared.signature[:-1]}{', const bool* unused' * unused})", {})
        digest = hashlib.sha256(f"{real}{source}".encode()).hexdigest()[:12]
        self.name = f"{declared.name}_{digest}"
        program = loading.loader.sources.fused_program(self.name, source, filled, real)
        loading.loader.fused[self.name] = filled, program
        self._kernel = _kernel_named(self.name)
        faults = (FAULTS[each.name] for each in declared.parameters if each.kind is Kind.FAULT)
        self._last_arguments = (*faults, *[None] * unused)

    def __call__(self, device: int, items: int, *arguments: Any) -> None:
        native.count(_COUNTED_AS, Formula.kind)
        if device == torch.accelerator.current_device_index():
            return self._kernel(items, *arguments, *self._last_arguments)
        with torch.accelerator.device_index(device):
            self._kernel(items, *arguments, *self._last_arguments)


# Cached, so that graphs which hold the same kernel compile it once.
_kernel_named = functools.cache(native.Kernel)


def can_fuse() -> bool:
    # `verify` turns anomaly mode on, and has to see each operator by itself.
    return not torch.is_anomaly_enabled() and can_print("float32")


@functools.cache
def can_print(real: str) -> bool:
    """Whether a trial kernel compiles. That needs the sources, a compiler and a willing driver."""
    if loading.loader is None or (real == "float64" and not config.has_dtype(real)):
        return False
    try:
        trial = FusedKernel(_TRIAL, real)
        if loading.loader.build(trial.name, [], 0, current_device()) is not None:
            return True
        reason = "Its driver declines them."
    except RuntimeError as error:
        reason = str(error)
    if real == "float32":
        warnings.warn(
            f"'{config.name}' cannot compile fused kernels here, so torch.compile calls its "
            f"operators one by one. {reason}",
            stacklevel=2,
        )
    return False
