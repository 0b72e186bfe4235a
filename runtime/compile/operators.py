"""Which of the schema's operators serves a call in a graph."""

import torch

from .. import compat
from ..compat import OpOverload
from ..ops.operator import Operator
from ..ops.registration import OPERATORS

# PyTorch serves these Scalar overloads by wrapping the number and calling the Tensor overload. They
# are common in backward graphs.
_NUMBER_FORMS = {
    f"aten::{name}.Scalar": getattr(torch.ops.aten, name).Tensor
    for names in ("add sub mul div fmod remainder copysign", "bitwise_and bitwise_or bitwise_xor")
    for name in names.split()
}


def tensor_form(op: OpOverload) -> OpOverload:
    return op if op.name() in OPERATORS else _NUMBER_FORMS.get(op.name(), op)


def is_overridden(operator: Operator) -> bool:
    """Whether the program has put a kernel of its own in the schema's place, with torch.library."""
    paths = (each.replace("::", "/") for each in operator.forms)
    return any(
        f"{path}{end}/PrivateUse1" in compat.python_registrations
        for path in paths
        for end in ("", ".default")
    )


def overrides() -> list[str]:
    return sorted(name for name, operator in OPERATORS.items() if is_overridden(operator))
