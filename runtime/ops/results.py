"""What a contract says of one call: whether its arguments are valid, and what its results are.

The tensors here are meta tensors. The bridge caches each answer.
"""

import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import compat
from ..bridge import native
from .contract import Contract
from .linking import kernel_keywords
from .operator import Operator
from .outputs import Output
from .signature import Signature, signature_of

_META = torch.device("meta")
# Matches the errors of a composite that needs a tensor's values, which a meta tensor lacks.
_NEEDS_DATA = re.compile("meta tensor|data-dependent|data-independent", re.IGNORECASE)


def plan_results(
    operator: Operator,
    contract: Contract,
    overload: str,
    inputs: Sequence[Any],
    out_dtypes: Sequence[torch.dtype],
) -> tuple[Any, ...]:
    """An `Output` for each result that is known, and None for one that the call does not have."""
    inputs = [_META if isinstance(value, torch.device) else value for value in inputs]
    with compat.DisableTorchFunction():
        outs = [torch.empty(0, dtype=dtype, device=_META) for dtype in out_dtypes]
        if contract.check:
            _call(contract.check, inputs, outs)
        found: list[Any] = []
        if contract.meta:
            found = _described(_call(contract.meta, inputs, outs))
        elif contract.uses_pytorch_meta and not native.is_structured(overload):
            found = ask_pytorch(_meta_overload(operator, overload), inputs, outs)
        rules = contract.output(*inputs) if contract.output else ()
        return tuple(
            itertools.starmap(_overlaid, itertools.zip_longest(found, rules, fillvalue=Output()))
        )


def _call(function: Callable[..., Any], inputs: Sequence[Any], outs: list[Tensor]) -> Any:
    """A function that declares `out` gets it as the operator does, or None in the other forms."""
    if "out" not in kernel_keywords(function):
        return function(*inputs)
    return function(*inputs, out=outs[0] if len(outs) == 1 else tuple(outs) or None)


def _meta_overload(operator: Operator, overload: str) -> Signature:
    """The overload to run on meta tensors. The functional form is best: it shows the dtype."""
    if operator.functional:
        return signature_of(operator.functional)
    functional = signature_of(operator.name)
    fits = overload == operator.out and functional.names == operator.arguments
    return functional if fits else signature_of(overload)


def ask_pytorch(signature: Signature, inputs: Sequence[Any], outs: list[Tensor]) -> list[Any]:
    try:
        returned = signature.call(dict(zip(signature.names, [*inputs, *outs], strict=False)))
    except NotImplementedError as error:
        if "Meta" in str(error) or _NEEDS_DATA.search(str(error)):
            return []
        raise
    except RuntimeError as error:
        if _NEEDS_DATA.search(str(error)):
            return []
        raise
    except AssertionError as error:
        raise RuntimeError(f"{signature.name}: {error}") from None
    results = signature.unpack(returned)
    if any(name is None for name in signature.aliased):
        # Keep only the new results. The aliased ones are arguments that the kernel writes to.
        results = [each for each, name in zip(results, signature.aliased, strict=True) if not name]
    return _described(tuple(results))


def _described(returned: Any) -> list[Any]:
    return [_output(each) for each in (returned if isinstance(returned, tuple) else [returned])]


def _output(result: Any) -> Any:
    # Strides are left out: a meta function's are often not the CPU's.
    if isinstance(result, Tensor):
        return Output(result.shape, result.dtype)
    if isinstance(result, list):
        return [_output(item) for item in result]
    return None if result is None else Output()


def _overlaid(found: Any, rule: Any) -> Any:
    if isinstance(rule, list):
        return rule
    if not isinstance(found, Output):
        return found
    shape = found.shape if rule.shape is None else rule.shape
    return Output(shape, rule.dtype or found.dtype, rule.layout)
