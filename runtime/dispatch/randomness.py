"""Which of the schema's operators draw random numbers, and the generators that they draw from."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import CodeType
from typing import Any

import torch

from .. import compat
from ..device.random import default_generators
from ..ops.linking import kernel_keywords
from ..ops.ways import Expression, Launcher, NumpyKernel, Way

# As in np.random.rand and scipy.stats.norm.rvs.
_RANDOM_IN_NUMPY = frozenset({"random", "rvs"})
# Parts of the names of torch's random functions that are not ATen operators themselves.
_RANDOM_IN_TORCH = ("dropout", "gumbel", "distributions", "fractional_max_pool")


def random_operators(ways: Mapping[str, Sequence[Way]]) -> set[str]:
    """The operators whose code draws random numbers, or calls another of them that does.

    The functions are inspected at import, and not when generating, since the user may edit a kernel
    at any time. Wrongly taking an operator for random costs only some optimizations.
    """
    found = {name for name in ways if any(map(_draws, ways[name]))}
    while True:
        packets = {name.partition("::")[2].partition(".")[0] for name in found}
        callers = {
            name
            for name in ways.keys() - found
            for way in ways[name]
            if isinstance(way, Expression | Launcher)
            and not packets.isdisjoint(_names_in(way.function))
        }
        if not callers:
            return found
        found |= callers


def is_random(op: compat.OpOverload) -> bool:
    return torch.Tag.nondeterministic_seeded in op.tags


def _draws(way: Way) -> bool:
    if isinstance(way, NumpyKernel):
        asks = "generator" in kernel_keywords(way.function)
        return asks or not _RANDOM_IN_NUMPY.isdisjoint(_names_in(way.function))
    if isinstance(way, Expression | Launcher):
        names = set(_names_in(way.function))
        return "draw_seed" in names or any(map(_is_random_in_torch, names))
    return False


def _is_random_in_torch(name: str) -> bool:
    if any(part in name for part in _RANDOM_IN_TORCH):
        return True
    packet: Any = getattr(torch.ops.aten, name, None)
    overloads = packet.overloads() if hasattr(packet, "overloads") else ()
    return any(is_random(getattr(packet, overload)) for overload in overloads)


def _names_in(function: Callable[..., Any]) -> Iterator[str]:
    """The global names and the attributes that a function's own code uses."""
    pending = [getattr(inspect.unwrap(function), "__code__", None)]
    while pending:
        if isinstance(code := pending.pop(), CodeType):
            yield from code.co_names
            pending += code.co_consts


class RandomStates:
    """The present states of the default generators, and of any among `arguments`."""

    def __init__(self, arguments: Iterable[Any]) -> None:
        given = (each for each in arguments if isinstance(each, torch.Generator))
        generators = (torch.default_generator, *default_generators, *given)
        self._saved = [(generator, generator.get_state()) for generator in generators]

    def have_moved(self) -> bool:
        return any(not torch.equal(each.get_state(), state) for each, state in self._saved)

    def restore(self) -> None:
        for generator, state in self._saved:
            if not torch.equal(generator.get_state(), state):
                generator.set_state(state)
