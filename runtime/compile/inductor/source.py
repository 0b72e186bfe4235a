"""The source of the kernel for some of Inductor's nodes."""

import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import sympy
import torch

from ... import compat
from ...compat import V
from ...kernels import loading
from ...kernels.declaration import declare
from .axes import Axes, shared_axes
from .body import Body
from .fission import cut
from .parameters import python

# How many terms of a line each vector lane adds up, before the lanes' sum joins the total.
_STEPS = 64
_NARROW_RUN = 32
# The longest run for which the arrays between split loops (see fission.py) fit the L1 cache.
_CACHED_RUN = 1024
_NAMED_STEPS = 4


class Printed(NamedTuple):
    name: str
    source: str
    arguments: list[str]
    """Python expressions for the number of work items, and for each parameter."""
    internal: list[str]
    """The buffers whose values never leave the kernel."""


def print_kernel(nodes: Sequence[Any], real: str) -> Printed:
    assert loading.loader
    axes = shared_axes(nodes)
    assert axes, "Only nodes with shared axes are fused."
    across = bool(axes.kept) and not axes.reduced
    body = _body(nodes, axes, real, across)
    if axes.kept and axes.reduced and _reads_columns(body, axes):
        across, body = True, _body(nodes, axes, real, across=True)

    run, items = _shares(axes, body, across)

    def in_c(sizes: dict[sympy.Symbol, sympy.Expr]) -> list[tuple[sympy.Symbol, str]]:
        return [(counter, _bracketed(body.index(size))) for counter, size in sizes.items()]

    loops = {"items": in_c(items), "reduced": in_c(axes.reduced), "kept": [*axes.kept]}
    width = in_c(axes.kept)[-1][1] if across else None
    internal = _internal_buffers(nodes, body)
    for buffer in internal:
        del body.parameters.buffers[buffer]
    name = _name(body)
    source = _template().render(
        declared=declare(f"{name}({body.parameters.signature() or 'Index unused'})", {}),
        definitions=body.definitions,
        stages=body.stages,
        dropped={line for buffer in internal for line in body.stores[buffer]},
        width=width,
        cut=cut,
        across=across,
        run=run,
        **loops,
    )
    count = python(sympy.prod(items.values()))
    return Printed(name, source, [count, *(body.parameters.arguments() or ["0"])], internal)


def _body(nodes: Sequence[Any], axes: Axes, real: str, across: bool) -> Body:
    body = Body(axes, getattr(torch, real), across)
    unfinished: set[str] = set()
    with V.set_ops_handler(body):
        for node in nodes:
            visits_all = axes.visits_all(node)
            is_other_kind = not body.stages or body.stages[-1].visits_all != visits_all
            if is_other_kind or unfinished & set(node.ancestors):
                body.begin_stage(visits_all)
                unfinished = set()
            compat.loop_body_of(node)(*axes.indices_of(node))
            if node.is_reduction():
                unfinished.add(node.get_name())
    if unfinished:
        body.begin_stage(visits_all=False)
    return body


def _shares(axes: Axes, body: Body, across: bool) -> tuple[int, dict[sympy.Symbol, sympy.Expr]]:
    """The length of the innermost loop, and the counters that a work item's number encodes."""
    assert loading.loader
    run, items = loading.loader.sources.run, dict(axes.kept)
    if not across:
        return _STEPS * (16 if run >= 16 else 1), items
    last, width = items.popitem()
    crosswise = [counter for counter in items if _runs_along(counter, last, body)]
    if axes.reduced:
        run = max(run // 16, 1)
    elif crosswise:
        run = min(run, _NARROW_RUN)
    else:
        run = min(run, _CACHED_RUN)
    items[sympy.Symbol("run")] = compat.FloorDiv(width + run - 1, run)
    # Make that counter the fastest, so the next work item finds transposed data in the cache.
    for counter in crosswise[:1]:
        items[counter] = items.pop(counter)
    return run, items


def _reads_columns(body: Body, axes: Axes) -> bool:
    """Whether most accesses are contiguous along a kept axis, and not along a reduced one."""
    kept, reduced = [*axes.kept][-1], [*axes.reduced][-1]
    return _runs_along(kept, reduced, body) > _runs_along(reduced, kept, body)


def _runs_along(counter: sympy.Symbol, other: sympy.Symbol, body: Body) -> int:
    """How many loads and stores depend on both counters, with a stride of 1 along `counter`."""
    return sum(place.coeff(counter) == 1 and place.has(other) for place in body.places)


def _internal_buffers(nodes: Sequence[Any], body: Body) -> list[str]:
    names = {node.get_name() for node in nodes}
    return [
        buffer
        for buffer in body.stores
        if buffer not in body.parameters.read
        and any(buffer in node.get_buffer_names() for node in nodes)
        and V.graph.scheduler.can_buffer_be_removed_through_fusion(buffer, names)
    ]


def _name(body: Body) -> str:
    """The kernel's name in profiles, from its reductions and its first few operators."""
    kinds = [total.kind for stage in body.stages for total in stage.totals]
    names = [name for each in body.definitions for name in re.findall(r"^// \w+::(\w+)", each)]
    listed = [*dict.fromkeys([*kinds, *filter(str.isascii, names)])]
    return "_".join(["fused", *(listed[:_NAMED_STEPS] or ["copy"])])


def _bracketed(text: str) -> str:
    return f"({text})" if " " in text else text


@functools.cache
def _template() -> jinja2.Template:
    text = Path(__file__).with_name("kernel.c.in").read_text("utf-8")
    return jinja2.Template(
        text,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
