"""The calls for which the CPU's result is not the only right one, or is not right."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ...._runtime.checking.freedoms import LAST_WRITE_WINS, needs_finite_operands
from ...._runtime.checking.reference import in_double, is_inexact, sizes
from ...conform.worker.trial import LeftOut, leaves
from ..model import Program
from .machine import Call
from .memory import layout, overlap, overlaps_itself, share_storage

BY_METHOD = "the method decides what becomes of NaN and infinity"


class Guard(TorchFunctionMode):
    """Notes the calls that a line makes on the CPU, and raises `LeftOut` at one to avoid."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[Call] = []
        self.leaves_open: str | None = None
        """If set, why values that differ from the CPU's would not be a fault."""

    @property
    def call(self) -> Call:
        """The call that the line is about. Any others prepare its arguments."""
        return next((each for each in self.calls if each.is_backward), self.calls[-1])

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        call = Call(function, args, kwargs or {})
        self.calls.append(call)
        if reason := _first_of(_AVOIDED, call):
            raise LeftOut(reason)
        self.leaves_open = self.leaves_open or _first_of(_VALUES_ARE_OPEN, call)
        result = function(*args, **call.kwargs)
        # Checked after the call: if the CPU itself refuses the overlap, the device must too.
        with torch.no_grad():
            if _has_a_race(call):
                raise LeftOut("an output overlaps itself or an input")
        return result


def gradient_is_open(program: Program, tensors: Iterable[Tensor]) -> bool:
    """Whether the program has NaN or infinity whose gradient depends on the algorithm."""
    special = [each for each in tensors if not each.isfinite().all()]
    words = set(re.findall(r"\w+", " ".join(program)))
    has_choices = not words.isdisjoint((*_PRODUCTS, *_REARRANGED))
    return any(has_choices or each.is_complex() for each in special)


def saves_by_choice(program: Program, error: Exception) -> bool:
    """Whether an in-place error may come from attention, whose saved tensors vary by kernel."""
    has_attention = any("scaled_dot_product_attention" in line for line in program)
    return has_attention and "modified by an inplace operation" in str(error)


def _first_of(rules: dict[str, Callable[[Call], bool]], call: Call) -> str | None:
    # A rule may raise on invalid arguments. The CPU then refuses the call anyway.
    with torch.no_grad(), contextlib.suppress(RuntimeError, IndexError, TypeError, ValueError):
        return next((reason for reason, applies in rules.items() if applies(call)), None)
    return None


def _has_a_race(call: Call) -> bool:
    for output in call.written:
        inputs = _inputs(call)
        is_elementwise = call.is_elementwise
        if call.operator == "setitem":
            is_elementwise = share_storage(part := output[call.args[1]], output)
            output = part if is_elementwise else output
        if overlaps_itself(output) and (inputs or call.operator not in ("fill", "zero", "setitem")):
            return True
        for each in inputs:
            if overlap(output, each) and not (is_elementwise and layout(each) == layout(output)):
                return True
    return False


def _reads_a_lone_element_of_its_output(call: Call) -> bool:
    """The CPU takes `x[mask] = x[0]` and refuses `x[index] = x[0]`, though neither has a race."""
    inputs = [each for each in _inputs(call) if each.numel() == 1]
    is_indexing = call.operator == "setitem" or not call.is_elementwise
    return is_indexing and any(overlap(a, b) for a in call.written for b in inputs)


def _inputs(call: Call) -> list[Tensor]:
    """The tensors that the call reads, apart from the one that it modifies in place."""
    return call.read if "out" in call.kwargs else call.read[1:]


def _casts_out_of_range(call: Call) -> bool:
    named = [each for each in leaves((call.args, call.kwargs)) if isinstance(each, torch.dtype)]
    for dtype in [] if call.operator == "view" else named + [t.dtype for t in call.written]:
        if is_inexact(dtype) or dtype is torch.bool:
            continue
        limits = torch.iinfo(dtype)
        for values in (in_double(each).real for each in call.read if is_inexact(each.dtype)):
            if not ((values > limits.min - 1) & (values < limits.max + 1.0)).all():
                return True
    return False


def _writes_a_place_twice(call: Call) -> bool:
    if call.operator not in {*LAST_WRITE_WINS, "setitem"} or call.kwargs.get("accumulate"):
        return False
    target = call.args[0]
    places = torch.arange(target.numel()).view(target.shape)
    match call.operator, call.args[1:]:
        case "setitem" | "index_put", (subscript, *_):
            named = places[subscript]
        case "put", (index, *_):
            named = places.take(index)
        case "index_copy", (dim, index, *_):
            named = places.index_select(dim, index)
        case _, (dim, index, *_):
            named = places.gather(dim, index)
    return len(named.unique()) < named.numel()


def _has_least_integer(call: Call) -> bool:
    signed = [each for each in call.read if each.dtype.is_signed and not is_inexact(each.dtype)]
    return any((each == torch.iinfo(each.dtype).min).any() for each in signed)


def _traps(call: Call) -> bool:
    """Dividing the least integer by -1 overflows, which on x86 kills the process with SIGFPE."""
    names = ("div", "floor_divide", "floordiv", "rfloordiv", "remainder", "rmod", "fmod")
    if call.operator in ("gcd", "lcm"):
        return _has_least_integer(call)
    if call.operator not in names:
        return False
    values = [torch.as_tensor(each) for each in call.args]
    has_least = any((each == least).any() for each in values for least in (-(2**31), -(2**63)))
    return has_least and any((each == -1).any() for each in values)


def _negates_the_least_integer(call: Call) -> bool:
    """The CPU subtracts by adding with `-alpha`, and refuses that if the dtype cannot hold it."""
    least = [-(2**bits) for bits in (7, 15, 31, 63)]
    return call.operator in ("sub", "rsub") and call.kwargs.get("alpha") in least


def _depends_on_the_method(call: Call) -> bool:
    """Whether the algorithm decides how NaN and infinity propagate, as in 0 * inf."""
    name = call.operator
    if name == "linalg_solve_triangular" and not call.args[0].diagonal(0, -2, -1).all():
        return True
    # The CPU multiplies the filter by the padding in float64, and skips the padding in float32.
    is_padded = name in ("conv1d", "conv2d") and torch.as_tensor(call.args[4:5]).any()
    if is_padded and not call.args[1].isfinite().all():
        return True
    operands = [*call.read, *(torch.tensor(each) for each in call.args if type(each) is complex)]
    if any(each.is_complex() for each in operands):
        # A complex power may go through the logarithm of its base, which for zero is infinite.
        if name in ("pow", "float_power") and not torch.as_tensor(call.args[0]).all():
            return True
        has_choices = name in _SPOIL_INFINITY or not call.is_elementwise
    else:
        has_choices = name in _PRODUCTS and call.kwargs.get("alpha") == 0
    has_choices |= name in _REARRANGED or needs_finite_operands(name)
    return has_choices and not all(each.isfinite().all() for each in operands)


def _may_overflow_on_the_way(call: Call) -> bool:
    def is_huge(tensor: Tensor) -> bool:
        widened = torch.promote_types(tensor.dtype, torch.float32)
        return bool((sizes(tensor) > torch.finfo(widened).max ** 0.5).any())

    operands = [each for each in call.read if is_inexact(each.dtype)]
    has_huge_number = any(isinstance(each, float) and abs(each) > 1e30 for each in call.args)
    has_steps = call.operator in _IN_TWO_STEPS or "alpha" in call.kwargs or not call.is_elementwise
    return has_steps and (has_huge_number or any(map(is_huge, operands)))


def _orders_nan(call: Call) -> bool:
    is_ordering = call.operator in ("mode", "unique", "searchsorted", "bucketize")
    return is_ordering and any(each.isnan().any() for each in call.read)


_PRODUCTS = (
    *("mm", "bmm", "mv", "dot", "vdot", "matmul", "linear"),
    *("conv1d", "conv2d", "conv_transpose1d"),
    *("addmm", "addmv", "addr", "addbmm", "baddbmm"),
)
# On the CPU these operators turn a complex infinity into NaN, since they multiply even by an alpha
# of 1.
_SPOIL_INFINITY = ("add", "sub", "rsub", "addcmul", "addcdiv", "lerp", "pow", "rpow", "float_power")
# The CPU rearranges these operators' formulas, which is equivalent only for finite numbers.
_REARRANGED = (
    *("var_mean", "std_mean", "batch_norm", "group_norm", "hardswish", "softshrink"),
    *("cdist", "interpolate", "grid_sample", "scaled_dot_product_attention"),
)
_IN_TWO_STEPS = ("addcmul", "addcdiv", "lerp", "remainder", "rmod", "fmod")
_AVOIDED: dict[str, Callable[[Call], bool]] = {
    "the least integer is divided": _traps,
    "the least integer is negated": _negates_the_least_integer,
    "resizing adds elements with no values": lambda call: (
        call.operator == "resize" and overlaps_itself(call.args[0])
    ),
    "the CPU's grid_sample reads out of bounds in backward at a huge coordinate": lambda call: (
        call.operator == "grid_sample" and not (call.args[1].abs() < 2**31).all()
    ),
    "a device may fill an expanded tensor, which the CPU does only with a number": lambda call: (
        call.operator in ("fill", "setitem")
        and isinstance(call.args[-1], Tensor)
        and overlaps_itself(call.args[0])
    ),
    "the CPU's nanmedian reads out of bounds along an expanded dimension": lambda call: (
        call.operator == "nanmedian" and 0 in call.args[0].stride()
    ),
    "a device may read a lone element before it overwrites it": _reads_a_lone_element_of_its_output,
    "the CPU's triu and tril write outside a strided batch of matrices": lambda call: (
        call.operator in ("triu", "tril")
        and any(each.dim() > 3 and not each.is_contiguous() for each in call.written)
    ),
    "the CPU's narrow_copy writes outside a strided result": lambda call: (
        call.operator == "narrow_copy" and not all(each.is_contiguous() for each in call.written)
    ),
    "NaN has no place in the order": _orders_nan,
}
_VALUES_ARE_OPEN: dict[str, Callable[[Call], bool]] = {
    "an integer cannot hold the value": _casts_out_of_range,
    "an index names one place twice": _writes_a_place_twice,
    BY_METHOD: _depends_on_the_method,
    "the order decides whether a sum or a product overflows": _may_overflow_on_the_way,
}
