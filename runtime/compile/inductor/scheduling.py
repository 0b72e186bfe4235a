"""Which of Inductor's loops share a kernel, and the Python that launches it."""

from collections.abc import Sequence
from typing import Any

import sympy

from ... import compat
from ...compat import V
from ...dtypes import IN_KERNELS, name_of
from .axes import shared_axes
from .launching import can_print
from .loops import MOST_BUFFERS
from .lowering import REAL
from .operator_loops import call_operators
from .parameters import dtype_of
from .source import print_kernel


class Scheduling(compat.BaseScheduling):
    def group_fn(self, sizes: Sequence[Sequence[sympy.Expr]]) -> tuple[sympy.Expr, ...]:
        return tuple(V.graph.sizevars.simplify(sympy.sympify(sympy.prod(each))) for each in sizes)

    def can_fuse_vertical(self, first: Any, second: Any) -> bool:
        nodes = [*first.get_nodes(), *second.get_nodes()]
        return (
            all(map(_is_printable, nodes))
            and len({name for node in nodes for name in _buffers_of(node)}) <= MOST_BUFFERS
            and shared_axes(nodes) is not None
        )

    can_fuse_horizontal = can_fuse_vertical

    def codegen_node(self, fused: Any) -> None:
        nodes = fused.get_nodes()
        if all(map(_is_printable, nodes)):
            _launch(nodes)
        else:
            call_operators(*nodes)
        self.free_buffers_in_scheduler()

    def codegen_sync(self) -> None:
        V.graph.wrapper_code.writeline(V.graph.device_ops.synchronize())

    def flush(self) -> None:
        """Nothing is held back: each kernel is written as it comes."""


def _launch(nodes: Sequence[Any]) -> None:
    wrapper = V.graph.wrapper_code
    printed = print_kernel(nodes, _real())
    V.graph.removed_buffers.update(printed.internal)
    for node in nodes:
        node.mark_run()
    # Escape the source, since its comments hold the names of the user's schema files.
    quoted = printed.source.replace("\\", "\\\\").replace("'''", r"\'\'\'")
    definition = f"FusedKernel('''\n{quoted}''', {_real()!r})"
    if definition not in wrapper.src_to_kernel:
        wrapper.src_to_kernel[definition] = f"{printed.name}_{wrapper.next_kernel_suffix()}"
        wrapper.define_kernel(wrapper.src_to_kernel[definition], definition, gpu=False)
    arguments = ", ".join([str(nodes[0].get_device().index), *printed.arguments])
    wrapper.writeline(f"{wrapper.src_to_kernel[definition]}({arguments})")


def _is_printable(node: Any) -> bool:
    """Whether a node can be a kernel. Inductor adds a few loops, such as copies, in any dtype."""
    device = node.get_device()
    on_device = (n for n in _buffers_of(node) if V.graph.get_buffer(n).get_device() == device)
    dtypes = {name_of(dtype_of(name)) for name in on_device}
    return (
        can_print(_real())
        and dtypes <= set(IN_KERNELS)
        and ("float64" not in dtypes or _real() == "float64")
        and 0 not in (size for group in node.get_ranges() for size in group)
    )


def _buffers_of(node: Any) -> list[str]:
    # A dependency without `var_names` only orders nodes, and is no memory access.
    return [each.name for each in node.read_writes.reads_and_writes() if hasattr(each, "var_names")]


def _real() -> str:
    return V.graph.graph.output_node().meta.get(REAL, "float32")
