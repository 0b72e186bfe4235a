"""The statements of a fused kernel. Inductor calls a method for each step of a node's loop."""

from collections import ChainMap
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sympy
import torch
from sympy import Expr

from ...compat import V
from ...dtypes import name_of
from ...kernels.literals import literal
from .axes import Axes
from .formulas import FUNCTIONS, stored, type_name
from .indices import print_index
from .loops import CAST
from .parameters import Parameters, dtype_of, python, variable_of

# The steps that Inductor's own lowerings apply to indices and masks.
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "and_": "&", "or_": "|"}
_TESTS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_TESTS |= {"logical_and": "&&", "logical_or": "||"}


class Value(NamedTuple):
    text: str
    dtype: torch.dtype
    varies: bool = False
    """Whether it changes from one iteration of its stage's loop to the next."""


class Total(NamedTuple):
    name: str
    type: str
    """The C type, Real or Index."""
    kind: str
    term: str

    @property
    def function(self) -> str:
        return f"{self.type}_{self.kind}"


@dataclass
class Stage:
    """One pass of a work item over its elements."""

    visits_all: bool
    counters: set[sympy.Symbol]
    """The counters of the stage's loops. If there are none, all statements go into `before`."""
    before: list[str] = field(default_factory=list)
    inside: list[str] = field(default_factory=list)
    totals: list[Total] = field(default_factory=list)


class Body:
    """Collects a kernel's statements, as Inductor's handler of operations.

    With `across`, a work item computes a run of neighbouring results. Without it, a work item
    computes one result, and loops along the line of elements that is reduced to it.
    """

    def __init__(self, axes: Axes, real: torch.dtype, across: bool) -> None:
        self.parameters = Parameters()
        self.stages: list[Stage] = []
        self.definitions: dict[str, None] = {}
        self.stores: dict[str, list[str]] = {}
        """The statements that write each buffer."""
        self.places: list[Expr] = []
        """The index of each load and store in the stages that loop over all the axes."""
        self._axes, self._real, self._across = axes, real, across
        self._counters = {*axes.kept, *axes.reduced}
        self._results: list[tuple[str, Expr, Value]] = []
        self._masked: list[str] | None = None
        self._known: ChainMap[tuple[str, str], Value] = ChainMap()
        """Values to reuse, by buffer and index or by type and text. Innermost block first."""
        self._count = 0

    def begin_stage(self, visits_all: bool) -> None:
        results, self._results = self._results, []
        if results and visits_all:
            self._results = results
            self.begin_stage(visits_all=False)
            results = []
        counters = {*self._axes.reduced} if visits_all else set()
        counters |= {*list(self._axes.kept)[-1:]} if self._across else set()
        self.stages.append(Stage(visits_all, counters))
        self._known = (
            ChainMap({}, self._known.maps[-1]) if counters else ChainMap(self._known.maps[-1])
        )
        for result in results:
            self.store(*result)

    def index(self, index: Expr) -> str:
        return print_index(index, self._counters, self.parameters)

    # Inductor calls the public methods below by name.

    def __getattr__(self, step: str) -> Callable[[Value, Value], Value]:
        if step not in _ARITHMETIC | _TESTS:
            raise NotImplementedError(f"A fused kernel has no code for Inductor's step '{step}'.")

        def apply(a: Value, b: Value) -> Value:
            text = f"{a.text} {(_ARITHMETIC | _TESTS)[step]} {b.text}"
            return self._let(text, torch.bool if step in _TESTS else a.dtype, [a, b])

        return apply

    def inline_asm_elementwise(
        self, *values: Value, asm: str, dtype: torch.dtype, **_: Any
    ) -> Value:
        if asm == CAST:
            return self.to_dtype(values[0], dtype)
        function = FUNCTIONS[asm]
        self.definitions[function.definition] = None
        passed = [each.text for each in values]
        passed += [self.parameters.fault("division")] if function.faults else []
        return self._let(_rounded(f"{asm}({', '.join(passed)})", dtype), dtype, values)

    def to_dtype(self, value: Value, dtype: torch.dtype, *_: Any, **__: Any) -> Value:
        dtype = self._held(dtype)
        if stored(dtype) == stored(value.dtype):
            return value._replace(dtype=dtype)
        text = f"({type_name(dtype)}){value.text}"
        if value.dtype == torch.bool:
            # GCC vectorises a conditional, but not a cast from bool.
            text = f"{value.text} ? ({type_name(dtype)})1 : ({type_name(dtype)})0"
        elif value.dtype.is_floating_point and not dtype.is_floating_point:
            text = self._opaque(f"{type_name(dtype)}_of_float((Real){value.text})", dtype)
        return self._let(_rounded(text, dtype), dtype, [value])

    def constant(self, value: float, dtype: torch.dtype) -> Value:
        dtype = self._held(dtype)
        number = literal(int(value) if isinstance(value, bool) else value)
        return Value(_rounded(f"({type_name(dtype)}){number}", dtype), dtype)

    def index_expr(self, index: Expr, dtype: torch.dtype) -> Value:
        dtype = self._held(dtype)
        if index.is_integer or not index.free_symbols.isdisjoint(self._counters):
            text = f"({self.index(index)})"
        else:
            text = self.parameters.number(python(index), name_of(self._real))
        return self._let(_rounded(f"({type_name(dtype)}){text}", dtype), dtype, [index])

    value_expr = index_expr

    def where(self, test: Value, then: Value, otherwise: Value) -> Value:
        text = f"{test.text} ? {then.text} : {otherwise.text}"
        return self._let(text, then.dtype, [test, then, otherwise])

    def identity(self, value: Value) -> Value:
        return value

    def load(self, buffer: str, index: Expr) -> Value:
        dtype = dtype_of(buffer)
        if V.graph.get_buffer(buffer).get_device().type == "cpu":
            code = f"reinterpret_tensor({variable_of(buffer)}, (), (), {python(index)}).item()"
            if dtype.is_floating_point:
                return Value(self.parameters.number(code, name_of(self._real)), self._real)
            return Value(self.parameters.number(code, "Index"), torch.int64)
        buffer, index = variable_of(buffer), self._place(index)
        key = buffer, self.index(index)
        if key not in self._known:
            self.parameters.read.add(buffer)
            text = f"load_{type_name(dtype)}({self.parameters.pointer(buffer)}[{key[1]}])"
            self._let(text, dtype, [index], key)
        return self._known[key]

    def store(self, buffer: str, index: Expr, value: Value, mode: str | None = None) -> None:
        if mode:
            raise NotImplementedError("A fused kernel cannot add to the elements of another item.")
        value = self.to_dtype(value, dtype_of(buffer))
        buffer, place = variable_of(buffer), self.index(self._place(index))
        element = f"{self.parameters.pointer(buffer)}[{place}]"
        line = f"{element} = store_{type_name(value.dtype)}({value.text});"
        self._lines(varies=True).append(line)
        self.stores.setdefault(buffer, []).append(line)
        self.parameters.written.add(buffer)
        for block in self._known.maps:
            for key in [key for key in block if key[0] == buffer]:
                del block[key]
        self._known[buffer, place] = value

    def reduction(self, dtype: torch.dtype, _: torch.dtype, kind: str, term: Value) -> Value:
        # Booleans are reduced as 0 and 1 in Real: a vector holds twice as many floats as indices.
        is_real = dtype.is_floating_point or dtype == torch.bool
        name, term = self._new_name(), self.to_dtype(term, self._real) if is_real else term
        self.stages[-1].totals.append(Total(name, "Real" if is_real else "Index", kind, term.text))
        text = f"{name}[{[*self._axes.kept][-1]} - first]" if self._across else name
        if is_real:
            return Value(text, self._real, self._across)
        return Value(f"({type_name(torch.int64)}){text}", torch.int64, self._across)

    def store_reduction(self, buffer: str, index: Expr, value: Value) -> None:
        self._results.append((buffer, index, value))

    def masked(self, mask: Value, body: Callable[[], Value], other: float) -> Value:
        outer, self._masked = self._masked, []
        self._known = self._known.new_child()
        value = body()
        lines, self._masked, self._known = self._masked, outer, self._known.parents
        name, otherwise = self._new_name(), self.constant(other, value.dtype)
        self._lines(varies=True).extend(
            [
                f"{type_name(value.dtype)} {name} = {otherwise.text};",
                f"if ({mask.text}) {{",
                *(f"  {line}" for line in (*lines, f"{name} = {value.text};")),
                "}",
            ]
        )
        return Value(name, value.dtype, varies=True)

    def indirect_indexing(
        self, value: Value, size: Expr, check: bool = True, wrap_neg: bool = True
    ) -> sympy.Symbol:
        length = self.index(size)
        value = self._let(self._opaque(value.text, value.dtype), value.dtype, [value])
        if check:
            self._require(value.text, f"-({length})" if wrap_neg else "0", length, value.varies)
        counter = sympy.Symbol(self._new_name(), integer=True, nonnegative=True)
        text = (
            f"{value.text} < 0 ? {value.text} + {length} : {value.text}" if wrap_neg else value.text
        )
        self._lines(value.varies).append(f"const Index {counter} = {text};")
        self._counters.add(counter)
        if value.varies and self.stages[-1].counters:
            self.stages[-1].counters.add(counter)
        return counter

    def check_bounds(self, index: Expr, size: Expr, lower: bool, upper: bool) -> None:
        self._require(f"({self.index(index)})", "0", self.index(size), self._varies([index]))

    def load_seed(self, buffer: str, offset: int) -> Value:
        return self.load(buffer, sympy.Integer(offset))

    def rand(self, seed: Value, position: Value) -> Value:
        text = f"(Float32)uniform_variate(threefry({seed.text}, 0, {position.text}, 0).a, 0)"
        return self._let(text, torch.float32, [seed, position])

    def randn(self, seed: Value, position: Value) -> Value:
        text = f"(Float32)normal_variate(threefry({seed.text}, 0, {position.text}, 0))"
        return self._let(text, torch.float32, [seed, position])

    def _opaque(self, integer: str, dtype: torch.dtype) -> str:
        """Hide an integer's origin from the C compiler, by xor with a zero that is an argument.

        This avoids two faults of GCC 12. It reads `table[test ? 1 : 0]` at -1 when it vectorises,
        and it turns a cast of -0.5 to an integer and back into -0.0.
        """
        return f"{integer} ^ ({type_name(dtype)}){self.parameters.number('0', 'Index')}"

    def _require(self, index: str, least: str, size: str, varies: bool) -> None:
        fault = f"raise_fault({self.parameters.fault('outside')}, {index}, {size});"
        self._lines(varies).append(
            f"if ({index} < {least} || {index} >= {size}) {{ {fault} return; }}"
        )

    def _let(
        self,
        text: str,
        dtype: torch.dtype,
        inputs: Iterable[Any],
        key: tuple[str, str] | None = None,
    ) -> Value:
        key = key or (type_name(dtype), text)
        if key not in self._known:
            value = Value(self._new_name(), dtype, self._varies(inputs))
            self._lines(value.varies).append(f"const {type_name(dtype)} {value.text} = {text};")
            self._known.maps[0 if value.varies else -1][key] = value
        return self._known[key]._replace(dtype=dtype)

    def _varies(self, inputs: Iterable[Value | Expr]) -> bool:
        counters = self.stages[-1].counters
        return self._masked is not None or any(
            each.varies if isinstance(each, Value) else not counters.isdisjoint(each.free_symbols)
            for each in inputs
        )

    def _lines(self, varies: bool) -> list[str]:
        stage = self.stages[-1]
        if self._masked is not None:
            return self._masked
        return stage.inside if varies and stage.counters else stage.before

    def _place(self, index: Expr) -> Expr:
        index = V.graph.sizevars.simplify_with_ranges(index, self._axes.kept | self._axes.reduced)
        if self.stages[-1].visits_all or not self._axes.reduced:
            self.places.append(sympy.expand(index))
        return index

    def _held(self, dtype: torch.dtype) -> torch.dtype:
        """A constant from the host may be float64, which the kernel may lack. It becomes Real."""
        return self._real if dtype == torch.float64 else dtype

    def _new_name(self) -> str:
        self._count += 1
        return f"v{self._count}"


def _rounded(text: str, dtype: torch.dtype) -> str:
    """Round to a half dtype. Those compute in float32, and eager mode rounds each result."""
    is_half = dtype.is_floating_point and dtype.itemsize == 2
    return f"load_{type_name(dtype)}(store_{type_name(dtype)}({text}))" if is_half else text
