"""Tensors that share memory, in a call of an operator that writes.

In a graph, the operator writes to copies, which must alias each other as the originals did. That
has to be recorded while tracing: when the graph runs, the compiler may have merged two tensors that
were only equal in value.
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
    """For each tensor of the call, the position of the written tensor that it equals, or -1.

    Empty if no tensor shares memory with a written one. Raises for a partial overlap.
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
    """An array with the tensor's offset and strides, for np.shares_memory. It is never read."""
    # Imported here because it brings SymPy. A hint, unlike int(), leaves a size symbolic.
    from torch.fx.experimental.symbolic_shapes import optimization_hint

    def in_bytes(count: Any) -> int:
        return optimization_hint(count) * tensor.itemsize

    shape = (2, *map(optimization_hint, tensor.shape), tensor.itemsize)
    strides = (in_bytes(tensor.storage_offset()), *map(in_bytes, tensor.stride()), 1)
    return np.lib.stride_tricks.as_strided(_ORIGIN, shape, strides)[1]
