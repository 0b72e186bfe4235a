"""Compiling each generated kernel for the bridge, at the kernel's first launch."""

from dataclasses import dataclass, field

import torch

from ..bridge import native
from ..config import config
from ..dtypes import name_of
from ..toolchain.kernels import Program, load_program
from .declaration import Declaration, Variant
from .sources import Sources


def register_sources(sources: Sources) -> None:
    if not native.can_launch():
        raise ImportError(
            f"The schema of '{config.name}' names a `driver.language`, but its driver does not set "
            "`compile` and `launch`. Add the two functions that driver.h describes, or remove the "
            "language. `backendgen init NAME --language ...` writes a driver that has them."
        )
    global loader
    loader = Loader(sources)
    native.initialize_kernels(loader, sources.run)


@dataclass(frozen=True)
class Loader:
    sources: Sources
    fused: dict[str, tuple[Declaration, Program]] = field(default_factory=dict)
    """The kernels that torch.compile has printed, by name. Each has one variant."""

    def declaration(self, kernel: str) -> Declaration:
        return self.fused[kernel][0] if kernel in self.fused else self.sources.declaration(kernel)

    def build(
        self, kernel: str, dtypes: list[torch.dtype | None], options: int, device: int
    ) -> int | None:
        """Compile one variant. Returns the driver's handle, or None if the driver declines."""
        if kernel in self.fused:
            program = self.fused[kernel][1]
        else:
            names = tuple(name_of(dtype) if dtype else None for dtype in dtypes)
            program = self.sources.program(kernel, Variant(names, options))

        def compile_on_device(path: str) -> int | None:
            return native.compile_kernel(
                device, program.name, program.source, path, program.needs_float64
            )

        return load_program(program, self.sources.host_flags, compile_on_device)


loader: Loader | None = None
"""None if the backend has no language."""
