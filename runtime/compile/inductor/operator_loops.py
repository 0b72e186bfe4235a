"""Running a loop that cannot become a kernel, with one tensor operator for each of its steps.

Such loops are the copies and constants that Inductor makes by itself, on a device with no language
or in a dtype that kernels do not have.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import sympy
import torch

from ... import compat
from ...compat import V
from ...config import config
from .parameters import python, variable_of

# Inductor's scalar operations that mean the same as a function of torch.
_FUNCTIONS = {
    "truediv": "true_divide",
    "and_": "bitwise_and",
    "or_": "bitwise_or",
} | {
    name: name
    for names in (
        "add sub mul neg abs reciprocal minimum maximum where relu sigmoid tanh exp log sqrt rsqrt",
        "eq ne lt le gt ge logical_and logical_or logical_not bitwise_and bitwise_or bitwise_not",
    )
    for name in names.split()
}


def call_operators(node: Any) -> None:
    sizes, reduced_sizes = node.get_ranges()
    if reduced_sizes:
        _refuse("a reduction")
    node.mark_run()
    loop = _Loop(sizes, node.get_device())
    with V.set_ops_handler(loop):
        compat.loop_body_of(node)(loop.indices, [])
    loop.finish()


class _Loop:
    """Inductor calls a method for each operation of the body, and passes the results on."""

    def __init__(self, sizes: Sequence[sympy.Expr], device: torch.device) -> None:
        self._sizes = sizes
        self._device = repr(str(device))
        self._names: list[str] = []
        self.indices = [sympy.Symbol(f"loop_index{dim}", integer=True) for dim in range(len(sizes))]

    def __getattr__(self, operation: str) -> Callable[..., str]:
        if operation not in _FUNCTIONS:
            _refuse(f"the operation '{operation}'")
        return lambda *values: self._let(f"torch.{_FUNCTIONS[operation]}({', '.join(values)})")

    def constant(self, value: float, dtype: torch.dtype) -> str:
        number = f"float('{value}')" if isinstance(value, float) else repr(value)
        return self._let(f"torch.full((), {number}, dtype={dtype}, device={self._device})")

    def index_expr(self, index: sympy.Expr, dtype: torch.dtype) -> str:
        return self.to_dtype(self._evaluate(index), dtype)

    def to_dtype(self, value: str, dtype: torch.dtype, *_: Any, **__: Any) -> str:
        return self._let(f"{value}.to({dtype})")

    def load(self, buffer: str, index: sympy.Expr) -> str:
        if view := self._strided(buffer, index):
            return self._let(f"{view}.to({self._device})")
        return self._let(f"{self._flat(buffer)}[{self._evaluate(index)}]")

    def store(self, buffer: str, index: sympy.Expr, value: str, mode: str | None = None) -> None:
        view = self._strided(buffer, index)
        if mode or not view:
            _refuse("a scattered write")
        # The value may be a view of the buffer that it is written to.
        V.graph.wrapper_code.writeline(f"{view}.copy_({value}.clone())")

    def finish(self) -> None:
        V.graph.wrapper_code.writeline(f"del {', '.join(dict.fromkeys(self._names))}")

    def _let(self, code: str, name: str | None = None) -> str:
        self._names.append(name or f"loop_value{len(self._names)}")
        V.graph.wrapper_code.writeline(f"{self._names[-1]} = {code}")
        return self._names[-1]

    def _strided(self, buffer: str, index: sympy.Expr) -> str | None:
        """A view of what the loop visits, if each of its indices moves by a constant stride."""
        index = sympy.expand(index)
        strides = [index.coeff(each) for each in self.indices]
        offset = sympy.expand(index - sum(map(sympy.Mul, strides, self.indices)))
        terms = [*strides, offset]
        if any(term.has(*self.indices) or term.is_negative for term in terms):
            return None
        return _view(buffer, self._sizes, strides, offset)

    def _flat(self, buffer: str) -> str:
        return _view(buffer, [V.graph.get_buffer(buffer).get_layout().storage_size()], [1], 0)

    def _evaluate(self, index: sympy.Expr) -> str:
        for dim, (symbol, size) in enumerate(zip(self.indices, self._sizes, strict=True)):
            shape = _tuple([size, *itertools.repeat(1, len(self._sizes) - dim - 1)])
            positions = f"torch.arange({python(size)}, device={self._device}).view({shape})"
            self._let(positions, symbol.name)
        return self._let(f"torch.as_tensor({python(index)}, device={self._device})")


def _view(buffer: str, sizes: Sequence[Any], strides: Sequence[Any], offset: Any) -> str:
    buffer = variable_of(buffer)
    return f"reinterpret_tensor({buffer}, {_tuple(sizes)}, {_tuple(strides)}, {python(offset)})"


def _tuple(sizes: Sequence[Any]) -> str:
    return f"({''.join(f'{python(size)}, ' for size in sizes)})"


def _refuse(what: str) -> NoReturn:
    raise NotImplementedError(
        f"Inductor made a loop with {what}, for which '{config.name}' generates no code. "
        f'Use torch.compile(..., backend="{config.name}").'
    )
