"""Whether a Python number can be converted to a tensor's dtype."""

from typing import Any, TypeAlias

import torch

Scalar: TypeAlias = Any
"""A Python bool, int, float or complex; which one depends on the call."""


def require_fit(dtype: torch.dtype, *numbers: Scalar | None) -> None:
    for number in numbers:
        if number is not None:
            # torch.full raises the CPU's own error. It fills two elements, because it skips the
            # overflow check for a single element of a half type.
            torch.full((2,), number, dtype=dtype, device="cpu")
