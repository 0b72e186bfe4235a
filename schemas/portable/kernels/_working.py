"""Temporary copies of tensors that are not contiguous, or not of the dtype that a kernel takes."""

from typing import overload

import torch
from torch import Tensor


@overload
def packed(tensor: Tensor, dtype: torch.dtype) -> Tensor: ...
@overload
def packed(tensor: Tensor | None, dtype: torch.dtype) -> Tensor | None: ...
def packed(tensor: Tensor | None, dtype: torch.dtype) -> Tensor | None:
    """`tensor` itself if it is contiguous and of `dtype`, or else such a copy."""
    if tensor is None or (tensor.dtype is dtype and tensor.is_contiguous()):
        return tensor
    return tensor.new_empty(tensor.shape, dtype=dtype).copy_(tensor)


class Results:
    """Gives kernels a contiguous tensor of the right dtype to write each result to.

    Where that is a temporary, it is copied to the result when the `with` block ends.
    """

    def __init__(self) -> None:
        self._moves: list[tuple[Tensor, Tensor]] = []

    def __enter__(self) -> "Results":
        return self

    def __exit__(self, error: object, *details: object) -> None:
        for result, stand_in in self._moves if error is None else ():
            result.copy_(stand_in)

    @overload
    def written(self, result: Tensor, dtype: torch.dtype) -> Tensor: ...
    @overload
    def written(self, result: Tensor | None, dtype: torch.dtype) -> Tensor | None: ...
    def written(self, result: Tensor | None, dtype: torch.dtype) -> Tensor | None:
        if result is None or (result.dtype is dtype and result.is_contiguous()):
            return result
        self._moves.append((result, result.new_empty(result.shape, dtype=dtype)))
        return self._moves[-1][1]

    def updated(self, result: Tensor | None, dtype: torch.dtype) -> Tensor | None:
        """Like `written`, for a result whose old values the kernel reads."""
        stand_in = self.written(result, dtype)
        if stand_in is not None and result is not None and stand_in is not result:
            stand_in.copy_(result)
        return stand_in
