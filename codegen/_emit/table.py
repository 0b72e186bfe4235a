"""The rows of the generated package's table of operators."""

from collections.abc import Iterable
from dataclasses import dataclass

from .._plan.kernels import Kernel, Kernels
from .._plan.operators import ResolvedOperator
from .literals import python, wrap

_FIELD_INDENT = 8


@dataclass(frozen=True)
class Row:
    operator: ResolvedOperator
    identity: tuple[str, ...]
    """The fields that come before the kernel, as ``name=value``."""
    kernel: str | None
    """A Python expression for the kernel."""
    options: tuple[str, ...]
    """The fields after the kernel, where they differ from the runtime's defaults."""


@dataclass(frozen=True)
class Table:
    rows: tuple[Row, ...]
    generated_modules: tuple[str, ...]
    kernel_modules: tuple[Kernel, ...]
    """One kernel of each module to import."""


def table_of(operators: Iterable[ResolvedOperator], kernels: Kernels) -> Table:
    served = [operator for operator in operators if operator.is_served]
    needed = {
        "_device_functions": any(operator.function for operator in served),
        "_device_kernels": any(operator.entry.device_kernel for operator in served),
        "_expressions": any(operator.entry.expr for operator in served),
        "_outputs": any(operator.output for operator in served),
    }
    modules = {(each.package, each.module): each for each in kernels.by_operator.values()}
    return Table(
        tuple(_row(operator, kernels.by_operator.get(operator.name)) for operator in served),
        tuple(name for name, is_needed in needed.items() if is_needed),
        tuple(modules[key] for key in sorted(modules, key=lambda key: (key[0] == ".kernels", key))),
    )


def _row(operator: ResolvedOperator, kernel: Kernel | None) -> Row:
    entry, forms = operator.entry, operator.forms
    identity = _fields(
        name=(operator.name, None),
        arguments=(tuple(argument.name for argument in operator.arguments), None),
        functional=(forms.functional, None),
        inplace=(forms.inplace, None),
        out=(forms.out, None),
        mutating=(forms.mutating, None),
    )
    options = [f"function=_device_functions.{operator.identifier}"] if operator.function else []
    if entry.device_kernel:
        options.append(f"device_kernel=_device_kernels.{operator.identifier}")
    options += _fields(decompose=(entry.decompose, False), fallback=(entry.fallback, None))
    options += [f"output=_outputs.{operator.identifier}"] if operator.output else []
    options += _fields(
        pointwise=(operator.pointwise, False),
        promote=(operator.promote, "none"),
        operands=(operator.operands, ()),
        same_dtype=(operator.same_dtype, ()),
        dtypes=(operator.dtypes, None),
        mutates=(operator.mutates, ()),
        widen=(operator.widen, True),
        inplace_safe=(entry.inplace_safe, False),
        out_dtype=(operator.out_dtype if forms.out else "exact", "exact"),
    )
    if kernel:
        reference = f"{kernel.alias}.{kernel.function}"
    else:
        reference = f"_expressions.{operator.identifier}" if entry.expr else ""
    return Row(operator, tuple(identity), reference or None, tuple(options))


def _fields(**values_and_defaults: tuple[object, object]) -> list[str]:
    return [
        _field(name, value)
        for name, (value, default) in values_and_defaults.items()
        if value != default
    ]


def _field(name: str, value: object) -> str:
    if isinstance(value, tuple) and len(value) > 1:
        return wrap(map(python, value), f"{name}=(", "),", _FIELD_INDENT).removesuffix(",")
    return f"{name}={python(value)}"
