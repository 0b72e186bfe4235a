"""Which overloads of an operator the backend registers."""

from collections.abc import Container
from dataclasses import dataclass

from .catalog import Overload
from .signature import Signature

_BRIDGE = (
    "empty.memory_format empty_strided as_strided view _reshape_alias unfold view_as_real "
    "view_as_complex set_ set_.source_Storage set_.source_Storage_storage_offset "
    "set_.source_Tensor is_set_to resize_ copy_ _copy_from _copy_from_and_resize _to_copy clone "
    "_local_scalar_dense record_stream is_pinned _pin_memory _efficientzerotensor"
)
_SERVED_BY_BRIDGE = frozenset(f"aten::{name}" for name in _BRIDGE.split())

# Unless an entry serves them, the bridge registers its own kernel for these overloads, to extend
# PyTorch's behaviour or to refuse the call.
_EXTENDED_BY_BRIDGE = (
    "aten::clone",
    "aten::new_empty",
    "aten::_fused_sdp_choice",
    "aten::_has_compatible_shallow_copy_type",
    "aten::_nested_tensor_from_tensor_list",
    "aten::_nested_view_from_buffer",
)


@dataclass(frozen=True)
class Forms:
    """The qualified names to register, by form."""

    functional: str | None = None
    inplace: str | None = None
    out: str | None = None
    mutating: str | None = None
    """An overload whose kernel itself writes to the mutated arguments, with no other forms."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.functional, self.inplace, self.out, self.mutating)))


def aten_forms(group: tuple[Overload, ...], *, every_form: bool = False) -> tuple[Forms, Signature]:
    """The forms to register, and the signature of the kernel that serves them.

    There are no forms if the operator is CompositeImplicitAutograd and has no derivative formulas.
    Forms that a PyTorch composite serves are normally left to it. `every_form` registers those too.
    """
    written = [each for each in group if not each.is_generated and not _only_implicit(each)]
    by_form = {each.form: each.name for each in written}
    if "mutable" in by_form and "inplace" in by_form:
        # rrelu_with_noise writes to `noise` in all its forms. Apart from that, its mutable overload
        # is an ordinary functional form.
        forms = Forms(by_form["mutable"], by_form["inplace"], by_form.get("out"))
        return forms, next(each.signature for each in written if each.form == "mutable")
    for each in written:
        if each.form != "out" and _is_mutating(each):
            return Forms(mutating=each.name), each.signature
    if any(each.structured for each in group):
        chosen = list(group)
    elif every_form:
        chosen = written
    else:
        # Register only the forms that need a kernel. PyTorch's composites serve the remaining forms
        # by calling them.
        own = [each for each in written if "CPU" in each.dispatch_keys or not each.is_composite]
        # A kernel for linear.out alone would never see a call of linear.
        chosen = own or ([] if _only_implicit(group[0]) else written)
    if not chosen:
        return Forms(), group[0].signature
    # A factory's out= form lacks the dtype and device arguments, so one kernel cannot be both.
    chosen = [each for each in chosen if _types(each) == _types(chosen[0])]
    model = group[0] if _types(group[0]) == _types(chosen[0]) else chosen[0]
    if _names(model) != _names(chosen[0]):
        model = chosen[0]
    return Forms(**{each.form: each.name for each in chosen}), model.signature


def is_served_by_bridge(group: tuple[Overload, ...]) -> bool:
    return any(each.name in _SERVED_BY_BRIDGE for each in group)


def is_registered_by_bridge(group: tuple[Overload, ...], form: Overload) -> bool:
    is_own = is_served_by_bridge(group) and not form.is_generated and not form.is_composite
    return is_own or form.name in _EXTENDED_BY_BRIDGE


def missing_for_gradient(group: tuple[Overload, ...], served: Container[str] = ()) -> list[str]:
    """The operators that backward would call if this one had a kernel, and that nothing serves."""
    return [name for name in group[0].formula_needs or () if name not in served]


def why_no_kernel(
    group: tuple[Overload, ...], forms: Forms, served: Container[str] = ()
) -> str | None:
    """Why no kernel can serve the operator, as words that follow "it"; None if one can.

    `served` holds the operators that the schema or a contract computes.
    """
    if is_served_by_bridge(group):
        return "is served by the bridge"
    if not forms.names:
        return "is CompositeImplicitAutograd, so a kernel would switch off its gradient"
    if missing := missing_for_gradient(group, served):
        return (
            f"is CompositeImplicitAutograd, so with nothing to compute {' and '.join(missing)} "
            "a kernel would switch off its gradient"
        )
    for each in group:
        if each.name in forms.names and (
            each.signature.returns_view or "inplace_view" in each.tags
        ):
            return "is a view, which PyTorch makes with no kernel"
    return None


def custom_forms(name: str, signature: Signature) -> Forms:
    mutates = any(argument.is_mutated for argument in signature.arguments)
    return Forms(mutating=name) if mutates or not signature.returns else Forms(functional=name)


def _only_implicit(overload: Overload) -> bool:
    has_formulas = "CPU" in overload.dispatch_keys or overload.formula_needs is not None
    return overload.is_implicit and not has_formulas


def _is_mutating(overload: Overload) -> bool:
    mutated = [argument for argument in overload.signature.arguments if argument.is_mutated]
    return (
        not overload.signature.returns
        or len(mutated) > (overload.form == "inplace")
        or any(argument.is_list for argument in mutated)
    )


def _types(overload: Overload) -> list[str]:
    return [argument.type for argument in overload.signature.arguments]


def _names(overload: Overload) -> list[str]:
    return [argument.name for argument in overload.signature.arguments]
