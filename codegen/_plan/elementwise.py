"""Fit an entry's `formula` to its operator."""

from collections.abc import Collection
from dataclasses import replace

from .._aten.catalog import Overload
from .._aten.forms import Forms
from .._aten.signature import Signature, Value
from .._errors import Problems
from .._formula.cases import read_formula
from .._formula.functions import FLOATING
from .._formula.reader import listed
from .._formula.tree import Argument, Case, Formula, Test, is_truth
from .._runtime.kernels.declaration import MOST_OPTIONS
from .._schema import dtypes
from .._schema.contracts import stated_contracts
from .._schema.model import Entry
from .outputs import Rule

_USE_A_KERNEL = "A formula gives each element from those at the same place. Use 'expr' or 'kernel'."
# A generated kernel takes a limited number of argument words. A tensor needs nine and a number one,
# and these two limits together use them up.
_MOST_TENSORS, _MOST_NUMBERS = 11, 16
# What a formula's NumPy kernel and gradient import.
_HELPERS = frozenset({"_choose", "_integers"})


def formula_of(
    entry: Entry,
    signature: Signature,
    results: tuple[Value, ...],
    operands: Collection[str],
    problems: Problems,
) -> Formula | None:
    """The entry's formula; None if there is none, it is invalid, or it is left with no dtype.

    `operands` is the value of the key `operands`, from the entry or the contract.
    """
    if not entry.formula:
        return None
    if reason := _why_not_elementwise(entry, signature, results):
        problems.add(entry.where_key("formula"), f"this operator {reason}", _USE_A_KERNEL)
        return None
    for name in _HELPERS.intersection(each.name for each in signature.arguments):
        problems.add(
            entry.where("signature"), f"the argument name '{name}' is reserved", "Rename it."
        )
    selectors = set(stated_contracts().usual.selectors).difference(operands)
    arguments = [
        Argument(each, each.is_tensor and each.name in selectors) for each in signature.arguments
    ]
    formula = read_formula(entry, arguments, len(results), problems)
    if formula and (excess := _excess(formula)):
        fix = "Split the operator, or use 'expr'."
        problems.add(entry.where("formula"), f"the formula has {excess}", fix)
    if formula is None or entry.dtypes is None:
        return formula
    allowed = dtypes.expand(entry.dtypes)
    cases = (Case(tuple(n for n in c.dtypes if n in allowed), c.results) for c in formula.cases)
    kept = tuple(case for case in cases if case.dtypes)
    # If the formula is inherited, `dtypes` may exclude it on purpose, leaving another inherited
    # kernel to serve the operator.
    if not kept and entry.where("dtypes").source is entry.where("formula").source:
        what = f"the formula is for {listed(formula.dtypes)}, and none of these is listed"
        problems.add(entry.where("dtypes"), what, "List one, or remove the key.")
    return Formula(kept) if kept else None


def _excess(formula: Formula) -> str:
    """Which limits on a kernel's arguments the formula exceeds, in words; empty if none."""
    tensors = sum(each.value.is_tensor for each in formula.reads)
    counts = {
        "tensors and results": (tensors + len(formula.cases[0].results), _MOST_TENSORS),
        "numbers": (len(formula.reads) - tensors, _MOST_NUMBERS),
        "tests": (len({each for each in formula.nodes if isinstance(each, Test)}), MOST_OPTIONS),
    }
    return " and ".join(
        f"more than {most} {noun}" for noun, (n, most) in counts.items() if n > most
    )


def promotion_of(formula: Formula) -> str:
    """A custom operator's default `promote`."""
    return "float" if formula.dtypes <= FLOATING else "common"


def operands_of(formula: Formula, signature: Signature) -> tuple[str, ...]:
    """A custom operator's default `operands`.

    These are its tensors, except selectors such as a mask, and the numbers that the formula reads,
    except `float` arguments, which already restrict the formula to floating dtypes.
    """
    selectors = stated_contracts().usual.selectors
    read = {each.value for each in formula.reads}
    return tuple(
        each.name
        for each in signature.arguments
        if (
            each.name not in selectors
            if each.is_tensor
            else each in read and each.base_type != "float"
        )
    )


def with_truths(formula: Formula, output: tuple[Rule, ...]) -> tuple[Rule, ...]:
    """A custom operator's `output`, with dtype bool for each boolean result that has none."""
    truths = [is_truth(each) for each in formula.cases[0].results]
    if not any(truths):
        return output
    rules = output or [Rule(None, (), None, None, None)] * len(truths)
    return tuple(
        replace(rule, dtype="bool") if truth and rule.dtype is None else rule
        for rule, truth in zip(rules, truths, strict=False)
    )


def _why_not_elementwise(entry: Entry, signature: Signature, results: tuple[Value, ...]) -> str:
    if any(each.is_tensor and each.is_list for each in (*signature.arguments, *results)):
        return "has a list of tensors"
    if not results or entry.mutates:
        return "writes to its arguments" if signature.returns else "has no result"
    if any(each.type != "Tensor" for each in results):
        return "has a result that is not a tensor"
    if signature.returns_view:
        return "returns a view"
    if not any(each.type == "Tensor" for each in signature.arguments):
        return "has no tensor argument that every call gives"
    return ""


def check_elementwise(
    entry: Entry, forms: Forms, overloads: tuple[Overload, ...], pointwise: bool, problems: Problems
) -> bool:
    fix = _USE_A_KERNEL
    if forms.mutating:
        reason = "writes to its arguments"
    elif any("reduction" in each.tags for each in overloads):
        reason = "is a reduction"
    elif not pointwise:
        reason = "is not known to be pointwise"
        fix = "If its tensors broadcast to the result, add 'pointwise: true'. If not, use 'expr'."
    else:
        return True
    problems.add(entry.where_key("formula"), f"this operator {reason}", fix)
    return False
