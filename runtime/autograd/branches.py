"""`a if c else b` in a gradient that was derived from a formula."""

from typing import Any

import torch
from torch import Tensor


def choose(condition: Tensor, then: Any, otherwise: Any, *tensors: Tensor | None) -> Tensor:
    """torch.where, safe to differentiate. A branch is a function of the tensors, or a value.

    torch.where sends a zero gradient into the branch that is not taken, and an infinite slope there
    turns that zero into NaN. So each branch gets tensors that are detached wherever it is not
    taken.
    """

    def only(tensor: Tensor | None, outcome: bool) -> Tensor | None:
        if tensor is None or not torch.is_grad_enabled():
            return tensor
        return torch.where(condition == outcome, tensor, tensor.detach())

    def value(branch: Any, outcome: bool) -> Any:
        return branch(*(only(each, outcome) for each in tensors)) if callable(branch) else branch

    return torch.where(condition, value(then, True), value(otherwise, False))
