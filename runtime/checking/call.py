"""One call of an operator, with its arguments as they were before the kernel ran."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .. import compat
from ..bridge import native
from ..ops.signature import Arguments, Signature, map_tensors, tensors_in


@dataclass(frozen=True)
class Snapshot:
    """A device tensor's values and strides on the host, and where it lay on the device."""

    host: Tensor
    device: torch.device
    storage: int
    offset: int


class Call:
    def __init__(self, signature: Signature, values: list[Any], written: Collection[int]) -> None:
        self.signature = signature
        self.live: Arguments = dict(zip(signature.names, values, strict=True))
        self.written = tuple(signature.names[index] for index in written)
        self._snapshots = {
            id(tensor): _snapshot(tensor) for tensor in tensors_in(values) if not tensor.is_cpu
        }
        self.before: Arguments = self.convert(lambda snapshot: snapshot.host)
        """The arguments on the host. Nothing may write to them."""

    @property
    def operator(self) -> str:
        """The name that all forms and overloads of an ATen operator share."""
        name = self.signature.name.partition(".")[0]
        return name.removeprefix("aten::").removesuffix("_") if name.startswith("aten::") else name

    @property
    def operands(self) -> Arguments:
        """`before`, without the arguments that are only overwritten and may hold any values."""
        outs = {each.name for each in compat.schema_of(self.signature.op).arguments if each.is_out}
        if self.operator == "copy":
            outs.add("self")
        return {name: value for name, value in self.before.items() if name not in outs}

    @property
    def snapshots(self) -> Collection[Snapshot]:
        return self._snapshots.values()

    def convert(self, place: Callable[[Snapshot], Tensor]) -> Arguments:
        """The arguments, with each device tensor replaced by `place` of its snapshot."""

        def placed(tensor: Tensor) -> Tensor:
            return tensor if tensor.is_cpu else place(self._snapshots[id(tensor)])

        return {name: map_tensors(placed, value) for name, value in self.live.items()}

    def outcome(self, arguments: Arguments, results: list[Any]) -> dict[str, Any]:
        """All that a call produced, by name: "result 0" and so on, and other written arguments."""
        named = {f"result {index}": result for index, result in enumerate(results)}
        return named | {n: arguments[n] for n in self.written if n not in self.signature.aliased}

    def changed_input(self) -> str | None:
        """The name of an argument that the kernel has changed, though it may only read it."""
        written = {
            compat.storage_id(t) for t in tensors_in(self.live[name] for name in self.written)
        }
        for name, value in self.live.items():
            for now, then in zip(tensors_in([value]), tensors_in([self.before[name]]), strict=True):
                is_kept = not now.is_cpu and compat.storage_id(now) not in written
                if is_kept and not torch.equal(bytes_of(now.cpu()), bytes_of(then)):
                    return name
        return None


def on_host(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: map_tensors(Tensor.cpu, value) for name, value in values.items()}


def is_number(value: Any) -> bool:
    """Whether a tensor stands for a Python number, as the 2 in `x * 2` does."""
    return isinstance(value, Tensor) and native.is_wrapped_number(value)


def memory_of(tensor: Tensor) -> Tensor:
    """A flat view from a tensor's first element to its last."""
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    span = 1 + sum((size - 1) * stride for size, stride in steps) if tensor.numel() else 0
    return tensor.as_strided((span,), (1,))


def with_memory(tensor: Tensor, change: Callable[[Tensor], Tensor]) -> Tensor:
    """Apply `change` to the memory that a tensor spans, and keep its shape and strides."""
    return change(memory_of(tensor)).as_strided(tensor.shape, tensor.stride())


def _snapshot(tensor: Tensor) -> Snapshot:
    if tensor._is_zerotensor():
        host = torch.zeros(tensor.shape, dtype=tensor.dtype)
        return Snapshot(host, tensor.device, id(tensor), 0)
    # Keep the conjugate and negative bits, so that a kernel which ignores them fails on replay.
    host = flip_lazy_bits(with_memory(flip_lazy_bits(tensor, tensor), Tensor.cpu), tensor)
    return Snapshot(host, tensor.device, compat.storage_id(tensor), int(tensor.storage_offset()))


def flip_lazy_bits(tensor: Tensor, model: Tensor) -> Tensor:
    """Flip the conjugate and negative bits that `model` has set."""
    tensor = tensor.conj() if model.is_conj() else tensor
    return tensor._neg_view() if model.is_neg() else tensor


def bytes_of(tensor: Tensor) -> Tensor:
    flat = torch.empty(tensor.numel(), dtype=tensor.dtype)
    flat.view(tensor.shape).copy_(tensor)
    return flat.view(torch.uint8)
