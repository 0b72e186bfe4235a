"""Resolve each entry into an operator, with every default decided."""

import builtins
import keyword
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._aten.catalog import Aten, Overload
from .._aten.forms import (
    Forms,
    aten_forms,
    custom_forms,
    is_served_by_bridge,
    missing_for_gradient,
    why_no_kernel,
)
from .._aten.signature import Signature, Value
from .._aten.signature_text import parse_signature
from .._errors import Problems, quoted
from .._formula.tree import Formula
from .._schema import dtypes
from .._schema.contracts import Contract, stated_contracts
from .._schema.expression import NUMPY_MODULES, TORCH_MODULES, Expression
from .._schema.model import Entry, Schema
from .arguments import Arguments
from .elementwise import check_elementwise, formula_of, operands_of, promotion_of, with_truths
from .outputs import Rule, output_rules

KERNEL_KEYWORDS = ("out", "generator", "result_dtype", "metadata")
"""What a kernel may ask for by declaring a keyword-only parameter."""

_SERVING_KEYS = ("device_kernel", "formula", "launcher", "expr", "kernel", "decompose", "fallback")
_OR_FUSE = " Or route it to an operator of your own, with 'fused'."
_MODULE_NAMES = frozenset({*NUMPY_MODULES, *TORCH_MODULES, "_rules"})
_TYPE_NAMES = {"Any", "Array", "DType", "Generator", "Scalar", "Sequence", "Tensor"}
_TAKEN = frozenset({*dir(builtins), *keyword.kwlist, *_MODULE_NAMES, *_TYPE_NAMES})


@dataclass(frozen=True)
class ResolvedOperator:
    """An entry, with what ATen or its signature says of it. Templates see it as `operator`."""

    namespace: str
    key: str
    """Without the namespace: ``add.Tensor``."""
    identifier: str
    """A name for it in Python and on disk, unique within the backend: ``add_Tensor``."""
    signature: Signature
    """The signature of the kernel, which serves all the forms."""
    forms: Forms
    entry: Entry = field(repr=False)
    overloads: tuple[Overload, ...] = field(repr=False)
    """Its group in ATen; empty for a custom operator."""
    results: tuple[Value, ...]
    contract: Contract | None = field(repr=False)
    output: tuple[Rule, ...]
    """The entry's own rules. Like `same_dtype` and `mutates`, they add to the contract's."""
    pointwise: bool
    promote: str
    operands: tuple[str, ...]
    same_dtype: tuple[str, ...]
    dtypes: tuple[str, ...] | None
    mutates: tuple[str, ...]
    widen: bool
    out_dtype: str
    formula: Formula | None = field(repr=False)
    """The entry's formula, restricted to the entry's `dtypes`."""

    @property
    def name(self) -> str:
        return f"{self.namespace}::{self.key}"

    @property
    def is_custom(self) -> bool:
        return not self.overloads

    @property
    def arguments(self) -> tuple[Value, ...]:
        return self.signature.arguments

    @property
    def description(self) -> str:
        return (self.entry.description or "").strip()

    @property
    def vars(self) -> Mapping[str, Any]:
        return self.entry.vars

    @property
    def expr(self) -> str | None:
        return self.entry.expr.text if self.entry.expr else None

    @property
    def kernel(self) -> str | None:
        return self.entry.kernel

    @property
    def function(self) -> Expression | None:
        """The torch expression that serves it on the device."""
        return self.entry.dispatch.get("PrivateUse1")

    @property
    def is_served(self) -> bool:
        """Whether the runtime takes its calls, rather than PyTorch or the general fallback."""
        return _serves(self.entry)


def _serves(entry: Entry) -> bool:
    return "PrivateUse1" in entry.dispatch or any(getattr(entry, key) for key in _SERVING_KEYS)


def contract_of(group: tuple[Overload, ...]) -> Contract | None:
    return stated_contracts().find(each.name for each in group)


def served_by_contracts() -> set[str]:
    """The operators that every backend computes, although the CPU does not."""
    return {name for name, contract in stated_contracts().by_name.items() if contract.composite}


def forms_of(group: tuple[Overload, ...]) -> tuple[Forms, Signature]:
    """The overloads to register for an ATen operator, and the signature of their kernel."""
    contract = contract_of(group)
    return aten_forms(group, every_form=bool(contract and contract.unusable_composite))


def results_of(signature: Signature, forms: Forms) -> tuple[Value, ...]:
    """What a kernel returns: all results but those that a mutating form hands back."""
    return tuple(each for each in signature.returns if not (forms.mutating and each.is_mutated))


def resolve_operators(schema: Schema, aten: Aten, problems: Problems) -> list[ResolvedOperator]:
    namespace = schema.backend.name if schema.backend else ""
    identifiers = identifiers_for(list(schema.ops))
    served = served_by_contracts() | {name for name in schema.ops if _serves(schema.ops[name])}
    operators = []
    for name, entry in schema.ops.items():
        if name.startswith("aten::"):
            overloads = aten.group(name)
            forms, signature = forms_of(overloads)
            _check_aten_entry(name, entry, overloads, forms, served, problems)
        elif parsed := _custom_signature(name, entry, problems):
            overloads, signature = (), parsed
            forms = custom_forms(f"{namespace}::{name}", signature)
        else:
            continue
        operator = resolve_operator(
            "aten" if overloads else namespace,
            name.removeprefix("aten::"),
            identifiers[name],
            signature,
            forms,
            entry,
            overloads,
            problems,
        )
        _check_kernel(operator, problems)
        operators.append(operator)
    return operators


def identifiers_for(names: list[str]) -> dict[str, str]:
    identifiers = {}
    used = set()
    # Custom operators choose first, so that an ATen entry never renames one.
    for name in sorted(names, key=lambda name: (name.startswith("aten::"), name)):
        identifier = name.removeprefix("aten::").replace(".", "_")
        # These are also file names, and some file systems ignore case.
        while identifier in _TAKEN or identifier.lower() in used:
            identifier += "_"
        used.add(identifier.lower())
        identifiers[name] = identifier
    return identifiers


def _check_aten_entry(
    name: str,
    entry: Entry,
    overloads: tuple[Overload, ...],
    forms: Forms,
    served: set[str],
    problems: Problems,
) -> None:
    if entry.gives("signature"):
        fix = "Remove 'signature', or remove 'aten::' to define an operator of your own."
        problems.add(entry.where_key("signature"), "ATen's signatures come from PyTorch", fix)
    if entry.derivatives or "AutogradPrivateUse1" in entry.dispatch:
        # The entry's own gradient replaces PyTorch's formulas, so the operators that those formulas
        # call are not needed.
        served = served | set(overloads[0].formula_needs or ())
    serves = _serves(entry)
    reason = why_no_kernel(overloads, forms, served)
    if is_served_by_bridge(overloads):
        fix = "Remove the entry. Memory and copies are the driver's to change."
        problems.add(entry.where_key(), f"{name} {reason}", fix)
    elif serves and (missing := missing_for_gradient(overloads, served)):
        fix = f"Give {' and '.join(missing)} an entry, or give this one 'derivatives'."
        fix += _OR_FUSE if overloads[0].is_implicit else ""
        problems.add(entry.where_key(), f"{name} {reason}", fix)
    elif reason and (
        entry.device_kernel
        or entry.formula
        or entry.launcher
        or entry.expr
        or entry.kernel
        or (serves and not forms.names)
    ):
        fix = "Remove the entry. PyTorch serves it with other operators: give kernels to those."
        fix += _OR_FUSE if overloads[0].is_implicit else ""
        problems.add(entry.where_key(), f"{name} {reason}", fix)


def _custom_signature(name: str, entry: Entry, problems: Problems) -> Signature | None:
    if not re.fullmatch(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)?", name, re.ASCII):
        fix = "Use letters, digits and underscores, as name or name.overload, with no namespace."
        problems.add(entry.where_key(), f"{quoted(name)} cannot name an operator", fix)
        return None
    if entry.signature is None:
        if not entry.gives("signature"):
            fix = "Give it one, or write null in place of the whole entry to remove it."
            problems.add(entry.where_key(), f"{quoted(name)} has no signature", fix)
        return None
    try:
        signature = parse_signature(entry.signature)
    except ValueError as reason:
        fix = "A signature reads like (Tensor x, int[] dims, float scale=1.0) -> Tensor."
        problems.add(entry.where("signature"), f"not a valid signature: {reason}", fix)
        return None
    for argument in signature.arguments:
        if argument.name in _MODULE_NAMES or argument.name.startswith("__"):
            what = f"the argument name '{argument.name}' is reserved"
            problems.add(entry.where("signature"), what, "Rename the argument.")
    return signature


def resolve_operator(
    namespace: str,
    key: str,
    identifier: str,
    signature: Signature,
    forms: Forms,
    entry: Entry,
    overloads: tuple[Overload, ...],
    problems: Problems,
) -> ResolvedOperator:
    arguments = Arguments(signature, problems)

    def named(key: str, *, tensor: bool = True) -> tuple[str, ...]:
        found = arguments.find_all(getattr(entry, key), entry, key, tensor=tensor)
        return tuple(argument.name for argument in found)

    contract = contract_of(overloads)

    def given(key: str) -> Any:
        """The entry's value for `key`, or else the contract's."""
        own = getattr(entry, key)
        return getattr(contract, key, None) if own is None else own

    results = results_of(signature, forms)
    output = output_rules(entry, arguments, results, problems)
    formula = formula_of(entry, signature, results, given("operands") or (), problems)
    pointwise = given("pointwise")
    own_formula = None if overloads else formula
    if pointwise is None:
        is_tagged = any("pointwise" in each.tags for each in overloads)
        pointwise = bool(own_formula) or (is_tagged and not any(r.gives_shape for r in output))
    if formula and not check_elementwise(entry, forms, overloads, pointwise, problems):
        formula = None
    promote = given("promote") or ("common" if pointwise else "none")
    default_operands = _default_operands(signature)
    if own_formula:
        promote = entry.promote or promotion_of(own_formula)
        default_operands = operands_of(own_formula, signature)
        output = with_truths(own_formula, output)
    if entry.operands is not None:
        operands = named("operands", tensor=False)
    else:
        operands = (given("operands") or default_operands) if promote != "none" else ()
    takes_tensors = any(argument.is_tensor for argument in signature.arguments)
    out_dtype = "cast" if pointwise else "exact" if takes_tensors else "any"
    return ResolvedOperator(
        namespace=namespace,
        key=key,
        identifier=identifier,
        signature=signature,
        forms=forms,
        entry=entry,
        overloads=overloads,
        results=results,
        contract=contract,
        output=output,
        pointwise=pointwise,
        promote=promote,
        operands=operands,
        same_dtype=named("same_dtype"),
        dtypes=None if entry.dtypes is None else dtypes.expand(entry.dtypes),
        mutates=named("mutates"),
        widen=given("widen") is not False,
        out_dtype=(contract and contract.out_dtype) or entry.out_dtype or out_dtype,
        formula=formula,
    )


def _default_operands(signature: Signature) -> tuple[str, ...]:
    usual = stated_contracts().usual
    return tuple(
        each.name
        for each in signature.arguments
        if (each.type in ("Tensor", "Tensor?", "Tensor[]") and each.name not in usual.selectors)
        or (each.type in ("Scalar", "Scalar?") and each.name in usual.scalar_operands)
    )


def _check_kernel(operator: ResolvedOperator, problems: Problems) -> None:
    entry = operator.entry
    names = [argument.identifier for argument in operator.arguments]
    if entry.gives("expr") and entry.gives("kernel"):
        problems.add(entry.where_key("kernel"), "both 'expr' and 'kernel'", "Keep one of them.")
    if entry.formula and entry.launcher:
        problems.add(entry.where_key("launcher"), "both 'formula' and 'launcher'", "Keep one.")
    if entry.dtypes == ():
        fix = "List the dtypes that the kernel accepts, or remove the key to accept all."
        problems.add(entry.where("dtypes"), "no dtype is listed", fix)
    if entry.expr:
        entry.expr.check_names((*names, *NUMPY_MODULES, *KERNEL_KEYWORDS), problems)
    if operator.function:
        operator.function.check_names((*names, *TORCH_MODULES), problems)
