"""Tensors that share memory, in a call of an operator that writes.

A graph gives the operator copies to write to, which have to be shared as the originals are. Only
tracing can tell how: when the graph runs, two tensors that were merely equal may be one.
"""

import itertools
from typing import Any

import numpy as np
from torch import Tensor

from .. import compat
from ..ops.numpy_support import Array
from ..ops.signature import Arguments, Signature, tensors_in

_ORIGIN = np.zeros(1, np.uint8)


def repeats_of_written(signature: Signature, arguments: Arguments) -> list[int]:
    """For each of the call's tensors, the position of the written one whose copy it needs, or -1.

    Empty if none shares memory with a written one. Raises if one shares only a part.
    """
    named = [(name, each) for name in arguments for each in tensors_in([arguments[name]])]
    written = [index for index, (name, _) in enumerate(named) if name in signature.written]
    sources = [-1] * len(named)
    for source, index in itertools.product(written, range(len(named))):
        first, second = named[source][1], named[index][1]
        if index == source or not _overlap(first, second):
            continue
        if _description(first) != _description(second):
            raise NotImplementedError(
                f"{signature.name} cannot be traced where '{named[source][0]}', which it writes, "
                f"partly overlaps '{named[index][0]}'."
            )
        if sources[source] < 0:
            sources[index] = source
    return sources if max(sources, default=-1) >= 0 else []


def _overlap(first: Tensor, second: Tensor) -> bool:
    in_one_storage = compat.storage_id(first) == compat.storage_id(second)
    return in_one_storage and np.shares_memory(_addresses(first), _addresses(second))


def _description(tensor: Tensor) -> tuple[Any, ...]:
    return _addresses(tensor).__array_interface__, tensor.dtype, tensor.is_conj(), tensor.is_neg()


def _addresses(tensor: Tensor) -> Array:
    """An array that lies as the tensor does in its storage. It is never read."""
    # Imported here because it brings SymPy. A hint, unlike int(), leaves a size symbolic.
    from torch.fx.experimental.symbolic_shapes import optimization_hint

    def in_bytes(count: Any) -> int:
        return optimization_hint(count) * tensor.itemsize

    shape = (2, *map(optimization_hint, tensor.shape), tensor.itemsize)
    strides = (in_bytes(tensor.storage_offset()), *map(in_bytes, tensor.stride()), 1)
    return np.lib.stride_tricks.as_strided(_ORIGIN, shape, strides)[1]
