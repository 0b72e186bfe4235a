"""What a PyTorch release has changed in the operators that a project was generated for."""

from collections.abc import Iterable, Mapping

from .._aten.catalog import Aten
from .._plan.operators import ResolvedOperator, forms_of


def signatures_of(operators: Iterable[ResolvedOperator]) -> dict[str, str]:
    """The signature of each ATen overload that is registered for an entry, or else names one."""
    return {
        overload.name: str(overload.signature)
        for operator in sorted(operators, key=lambda operator: operator.name)
        for overload in operator.overloads
        if overload.name in (operator.forms.names or (operator.name,))
    }


def changes_since(recorded: Mapping[str, str], aten: Aten) -> list[str]:
    """Describe how the installed ATen differs from what `signatures_of` recorded earlier."""
    lines = []
    added: dict[str, None] = {}
    for name, signature in recorded.items():
        if name not in aten:
            lines.append(f"{name}: removed")
            continue
        group = aten.group(name)
        now = next(overload for overload in group if overload.name == name)
        registered = forms_of(group)[0].names or (group[0].name,)
        if str(now.signature) != signature:
            lines += [f"{name}: changed", f"  from {signature}", f"  to   {now.signature}"]
        elif name not in registered:
            lines.append(f"{name}: now served by PyTorch's composite")
        added |= dict.fromkeys(each for each in registered if each not in recorded)
    return lines + [f"{name}: now takes the kernel of its group" for name in added]
