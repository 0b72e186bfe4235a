"""The vocabulary of the schema's `output` rules, for real and for fake tensors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import compat


class Output(NamedTuple):
    """What is known of a result before the kernel runs. The kernel's result decides the rest."""

    shape: Sequence[Any] | None = None
    """A size that depends on the data is None."""
    dtype: torch.dtype | None = None
    layout: Tensor | torch.memory_format | None = None
    """A tensor whose order of dimensions the result takes, or a format. Contiguous if None, and
    in the order of the kernel's own result if `torch.preserve_format`."""


def like(
    source: Tensor | Sequence[Tensor] | None,
    *,
    shape: Sequence[int] | None = None,
    dtype: torch.dtype | None = None,
    layout: torch.memory_format | None = None,
) -> Any:
    """Describe a result like `source`, or a list of results like a list of tensors."""
    if source is None:
        return Output(shape, dtype, layout)
    if not isinstance(source, Tensor):
        return [like(item, shape=shape, dtype=dtype, layout=layout) for item in source]
    if shape is not None:
        return Output(shape, dtype or source.dtype, layout)
    return Output(source.shape, dtype or source.dtype, layout or source)


def broadcast(
    *sources: Tensor | None,
    dtype: torch.dtype | None = None,
    layout: torch.memory_format | None = None,
) -> Output:
    """Describe the result of a pointwise operation on `sources`."""
    tensors = [source for source in sources if source is not None]
    # Not broadcast_shapes, whose first call imports SymPy.
    shape = torch.broadcast_tensors(*tensors)[0].shape
    return Output(shape, dtype or _promoted_dtype(tensors), layout)


def suggested_format(*sources: Tensor | None) -> torch.memory_format:
    """Channels-last if any of `sources` is, as convolution and pooling choose."""
    for source in sources:
        if source is not None and (found := _format_of(source)) != _CONTIGUOUS:
            return found
    return _CONTIGUOUS


def _format_of(tensor: Tensor) -> torch.memory_format:
    # Only a traced tensor needs PyTorch's Python function, whose first call imports SymPy.
    if type(tensor) is not Tensor:
        return compat.suggest_memory_format(tensor)
    last = torch.channels_last_3d if tensor.dim() == 5 else torch.channels_last
    return last if torch.ops.aten.is_strides_like_format(tensor, last) else _CONTIGUOUS


_CONTIGUOUS = torch.contiguous_format


def _promoted_dtype(tensors: Sequence[Tensor]) -> torch.dtype:
    # A tensor with no dimensions counts only if it is of a higher kind than all the others.
    widest = tensors[0]
    for tensor in tensors[1:]:
        rank = min(1, max(widest.dim(), tensor.dim()))
        widest = torch.empty((1,) * rank, dtype=torch.result_type(widest, tensor), device="meta")
    return widest.dtype
