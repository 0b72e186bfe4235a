"""The Autograd kernel of an operator that has `derivatives`."""

import functools
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .. import compat
from ..ops.signature import Arguments, Signature, map_tensors, signature_of, tensors_in
from .gradients import Derivatives, Formula, TensorInfo, can_differentiate, is_tracked
from .missing import no_forward_formula, report_missing
from .nodes import GradModes, Node
from .variants import register_variants

Scope = dict[str, Any]
"""The values that formulas may name."""


def register_derivatives(derivatives: Derivatives) -> None:
    signature = signature_of(derivatives.name)
    kernel = _Kernel(signature, derivatives)
    if signature.op.namespace == "aten":
        signature.register_autograd("AutogradPrivateUse1", kernel)
        register_variants(signature)
    else:
        signature.register_autograd("Autograd", kernel)


class _Kernel:
    def __init__(self, signature: Signature, derivatives: Derivatives) -> None:
        self.signature = signature
        self.derivatives = derivatives
        self.inputs = [
            name for name in signature.names if name not in derivatives.non_differentiable
        ]
        self.outputs = [
            name
            for name in derivatives.results
            if name not in derivatives.non_differentiable_results
        ]
        self.explained = {name for formula in derivatives.backward for name in formula.targets}
        self.overwritten = [name for name in signature.written if name in signature.aliased]
        reads = {name for formula in derivatives.backward for name in formula.reads}
        reads = {derivatives.synonyms.get(name, name) for name in reads}
        self._read_and_overwritten = [name for name in self.overwritten if name in reads]
        self.tensor_names = [
            argument.name
            for argument in compat.schema_of(signature.op).arguments
            if isinstance(argument.type, torch.TensorType)
        ]
        self.needed_for = functools.cache(self._needed_for)
        self._node = _Formulas.named_after(signature)

    def __call__(self, arguments: Arguments) -> Any:
        signature = self.signature
        tracked = (arguments[name] for name in (*self.inputs, *self.overwritten))
        if not self.outputs or not is_tracked(tracked):
            return signature.call_below_autograd(arguments)

        # An in-place operator runs on a clone, in `run`. The final copy_ then lets autograd handle
        # leaves, views and tangents. A formula that reads the old value needs a second clone, made
        # here.
        scope = dict(arguments)
        scope.update({name: scope[name].clone() for name in self._read_and_overwritten})

        call = _Call(self, scope, _Layout(scope, self.inputs))
        outputs = self._node.record(*tensors_in(scope[name] for name in self.inputs), call)
        scope.update(_Layout(scope, self.outputs).fill(outputs))

        results = [scope[name] for name in self.derivatives.results]
        for index, target in enumerate(signature.aliased):
            if target in self.overwritten:
                results[index] = arguments[target].copy_(results[index])
        return signature.pack(results)

    def run(self, scope: Scope) -> None:
        """Call the operator, and add its results to `scope`."""
        arguments = {name: scope[name] for name in self.signature.names}
        with compat.BelowAutograd():
            arguments.update({name: arguments[name].clone() for name in self.overwritten})
            results = self.signature.unpack(self.signature.call(arguments))
        scope.update(zip(self.derivatives.results, results, strict=True))
        for name in self.tensor_names:
            if isinstance(scope[name], bool | int | float | complex):  # As in `x * 2`.
                scope[name] = _number_as_tensor(scope[name])
        self.add_synonyms(scope)

    def add_synonyms(self, scope: Scope) -> None:
        scope.update({synonym: scope[name] for synonym, name in self.derivatives.synonyms.items()})

    def gradients(self, scope: Scope, grads: Scope, wanted: set[str]) -> Scope:
        """Evaluate the formulas of the `wanted` arguments."""
        if self.derivatives.computed_with is not None:
            scope, grads = self._in_one_type(scope, grads, self.derivatives.computed_with)
        in_order = list(grads.values())
        is_one_list = len(in_order) == 1 and isinstance(in_order[0], list)
        scope = {
            **{f"grad_{name}": grad for name, grad in grads.items()},
            "grad": in_order[0],
            "grads": in_order[0] if is_one_list else in_order,
            **scope,
        }
        found: Scope = {}
        for formula in self._formulas_for(wanted):
            scope["grad_input_mask"] = [name in wanted for name in formula.targets]
            found.update(formula(scope))
        return {name: found[name] for name in found if name in wanted}

    def _in_one_type(self, scope: Scope, grads: Scope, names: Iterable[str]) -> tuple[Scope, Scope]:
        like = next(iter(grads.values()))
        if like.is_complex():
            raise NotImplementedError(
                f"{self.signature.name}: a formula gives no gradient for complex numbers. "
                "State one in the schema's `derivatives`."
            )
        dtype = torch.promote_types(like.dtype, torch.float32)

        def cast(value: Any) -> Any:
            return value.to(like.device, dtype) if isinstance(value, Tensor) else value

        numbers = {name: cast(scope[name]) for name in names if name in scope}
        return scope | numbers, {name: cast(grad) for name, grad in grads.items()}

    def _needed_for(self, wanted: frozenset[str]) -> tuple[list[str], list[str]]:
        """The names of which the `wanted` formulas need only a TensorInfo, and those they read."""
        derivatives, formulas = self.derivatives, self._formulas_for(wanted)
        names = (*self.signature.names, *derivatives.results, *derivatives.synonyms)
        used = [name for name in names if any(name in formula.uses for formula in formulas)]
        read = [name for name in used if any(name in formula.reads for formula in formulas)]
        return [name for name in used if name not in read], read

    def _formulas_for(self, names: Set[str]) -> list[Formula]:
        return [each for each in self.derivatives.backward if not names.isdisjoint(each.targets)]


class _Layout:
    """Where named values lie in the flat list of their tensors."""

    def __init__(self, scope: Scope, names: Iterable[str]) -> None:
        self.infos = {name: map_tensors(TensorInfo, scope[name]) for name in names}
        self.slots = [
            (name, index, info)
            for name, value in self.infos.items()
            for index, info in (enumerate(value) if isinstance(value, list) else [(None, value)])
            if isinstance(info, TensorInfo)
        ]

    def fill(self, tensors: Iterable[Any]) -> Scope:
        scope = {
            name: list(value) if isinstance(value, list) else value
            for name, value in self.infos.items()
        }
        for (name, index, _), tensor in zip(self.slots, tensors, strict=True):
            if index is None:
                scope[name] = tensor
            else:
                scope[name][index] = tensor
        return scope

    def names(self, flags: Iterable[bool]) -> set[str]:
        return {name for (name, _, _), flag in zip(self.slots, flags, strict=False) if flag}

    def flatten(self, values: Scope, operator: str) -> list[Tensor | None]:
        """Flatten the formulas' results, with None for each tensor that has no result."""
        flat = []
        for name, index, info in self.slots:
            value = values.get(name)
            if value is not None and index is not None:
                length = len(self.infos[name])
                if not isinstance(value, list | tuple) or len(value) != length:
                    raise _wrong_formula(operator, name, f"a list of {length} tensors", value)
                value = value[index]
            if value is not None and not isinstance(value, Tensor):
                raise _wrong_formula(operator, name, "a tensor", value)
            # The engine sums and casts a gradient to fit its input, but not from complex to real.
            if value is not None and value.is_complex() and not info.dtype.is_complex:
                value = value.real
            flat.append(value)
        return flat


@dataclass
class _Call:
    kernel: _Kernel
    scope: Scope
    inputs: _Layout
    modes: GradModes = field(default_factory=GradModes)


class _Formulas(Node):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> tuple[Tensor, ...]:
        call: _Call = inputs[-1]
        kernel, scope = call.kernel, call.scope
        with call.modes.restored():
            kernel.run(scope)
        ctx.kernel, ctx.modes = kernel, call.modes
        ctx.inputs, ctx.outputs = call.inputs, _Layout(scope, kernel.outputs)

        described, read = kernel.needed_for(frozenset(call.inputs.names(ctx.needs_input_grad)))
        ctx.described = {name: map_tensors(TensorInfo, scope[name]) for name in described}
        ctx.saved = _Layout(scope, read)
        ctx.save_for_backward(*tensors_in(scope[name] for name in read))

        if compat.forward_ad_level() >= 0:
            ctx.everything = _Layout(scope, scope)
            ctx.save_for_forward(*tensors_in(scope.values()))
            ctx.is_dual = _dual_flags(inputs[:-1], call.modes)
        return tuple(tensors_in(scope[name] for name in kernel.outputs))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        kernel: _Kernel = ctx.kernel
        name = kernel.signature.name
        wanted = ctx.inputs.names(_engine_needs(ctx))
        for argument in sorted(wanted - kernel.explained):
            report_missing(f"Argument '{argument}' of {name}", kernel.derivatives.missing)
        scope = {**ctx.described, **ctx.saved.fill(ctx.saved_tensors)}
        gradients = kernel.gradients(scope, ctx.outputs.fill(grads), wanted)
        return (*ctx.inputs.flatten(gradients, name), None)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> tuple[Tensor | None, ...]:
        kernel: _Kernel = ctx.kernel
        # Outer forward-mode transforms must see these formulas: Note [One level at a time].
        with ctx.modes.restored():
            scope = ctx.everything.fill(ctx.saved_tensors)
            scope.update(
                {name: map_tensors(_primal, scope[name]) for name in kernel.signature.names}
            )
            kernel.add_synonyms(scope)
            given = ctx.inputs.fill(tangents[:-1])
            found = _tangents(kernel, scope, given, ctx.inputs.names(ctx.is_dual))
            flat = ctx.outputs.flatten(found, kernel.signature.name)
            if kernel.signature.is_view:
                return tuple(flat)
            return tuple(map(_fit_tangent, flat, tensors_in(scope[n] for n in kernel.outputs)))


def _tangents(kernel: _Kernel, scope: Scope, given: Scope, dual: set[str]) -> Scope:
    """Compute the results' tangents from the arguments'."""
    formulas = kernel.derivatives.forward
    found: Scope = {}
    if len(formulas) < len(kernel.outputs):
        found.update(_transposed(kernel, scope, given, dual))
    scope = {**{f"{name}_p": value for name, value in scope.items()}, **scope}
    for name in kernel.inputs:
        is_constant = given[name] is None or isinstance(given[name], bool | int | float | complex)
        scope[f"{name}_t"] = (
            map_tensors(torch.zeros_like, scope[name]) if is_constant else given[name]
        )
    for formula in formulas:
        found.update(formula(scope))
    return found


def _transposed(kernel: _Kernel, scope: Scope, given: Scope, dual: set[str]) -> Scope:
    """Derive tangents from the backward formulas.

    The backward formulas are linear in `grad`, so differentiating them with respect to `grad` gives
    their transpose, which maps tangents.
    """
    name = kernel.signature.name
    for argument in sorted(dual - kernel.explained):
        raise no_forward_formula(f"Argument '{argument}' of {name}")
    outputs, inputs = _Layout(scope, kernel.outputs), _Layout(scope, sorted(dual))
    create_graph = torch.is_grad_enabled()
    probes = [_probe(tensor) for tensor in tensors_in(scope[n] for n in kernel.outputs)]
    with torch.enable_grad():
        gradients = inputs.flatten(kernel.gradients(scope, outputs.fill(probes), dual), name)
        pairs = [
            (gradient.sum_to_size(tangent.shape).to(tangent.dtype), tangent)
            for gradient, tangent in zip(gradients, inputs.flatten(given, name), strict=True)
            if gradient is not None and tangent is not None and gradient.requires_grad
        ]
    if not pairs:
        return {}
    mapped, directions = zip(*pairs, strict=True)
    leaves = [probe for probe in probes if probe.requires_grad]
    found = iter(
        torch.autograd.grad(
            mapped, leaves, directions, create_graph=create_graph, allow_unused=True
        )
    )
    return outputs.fill(next(found) if probe.requires_grad else None for probe in probes)


def _probe(like: Tensor) -> Tensor:
    # torch.func forbids requires_grad_(), but allows a factory's requires_grad=.
    return torch.zeros_like(like, requires_grad=can_differentiate(like))


def _fit_tangent(tangent: Tensor | None, result: Tensor) -> Tensor | None:
    if not can_differentiate(result):
        return None
    if tangent is None:
        return torch.zeros_like(result)
    # Always copy: a formula may return an argument's own tangent, which must not be written to.
    return tangent.expand(result.shape).to(result.dtype, copy=True)


def _primal(tensor: Tensor) -> Tensor:
    primal, tangent = forward_ad.unpack_dual(tensor)
    return tensor if tangent is None else primal


def _dual_flags(tensors: Sequence[Tensor], modes: GradModes) -> list[bool]:
    with modes.restored():
        return [forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors]


def _engine_needs(ctx: Any) -> list[bool]:
    """Which inputs this backward pass needs. `needs_input_grad` ignores its `inputs=`."""
    needs = ctx.needs_input_grad[:-1]
    if sum(needs) < 2:
        return list(needs)
    return [
        need and _will_run(node) for need, (node, _) in zip(needs, ctx.next_functions, strict=False)
    ]


def _will_run(node: Any) -> bool:
    try:
        return compat.will_execute_node(node)
    except RuntimeError:  # Raised for a leaf that is among torch.autograd.grad's `inputs`.
        return True


def _number_as_tensor(number: complex) -> Tensor:
    exact = {float: torch.float64, complex: torch.complex128}
    return torch.tensor(number, dtype=exact.get(type(number)), device="cpu")


def _wrong_formula(operator: str, name: str, expected: str, value: Any) -> RuntimeError:
    return RuntimeError(
        f"{operator}: the formula for '{name}' must give {expected}, but gave a "
        f"{type(value).__name__}. Correct it in the schema's `derivatives`."
    )
