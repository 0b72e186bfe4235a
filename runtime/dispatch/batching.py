"""torch.vmap for custom operators."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .. import compat
from ..autograd.gradients import is_tracked
from ..ops.signature import Arguments, Signature, map_tensors, tensors_in
from .fakes import result_types
from .randomness import RandomStates

_BATCHED = torch.DispatchKeySet(torch.DispatchKey.FuncTorchBatched)
_IN_VMAP = _BATCHED.add(torch.DispatchKey.__members__["FuncTorchVmapMode"])


def register_batching(signature: Signature, *, pointwise: bool) -> None:
    # The items of a list of results need not have the shape that the arguments broadcast to.
    pointwise = pointwise and not signature.written and set(result_types(signature)) == {"Tensor"}

    def kernel(arguments: Arguments) -> Any:
        batch = _Batch(compat.vmap_level(), arguments)
        with compat.ExcludeKeys(_BATCHED):
            if batch.size is None:  # Only an outer vmap maps these tensors.
                return signature.call(arguments)
            if pointwise and batch.is_uniform():
                results = batch.at_once(signature)
            elif signature.is_view and batch.can_alias():
                results = batch.as_view(signature)
            else:
                results = batch.one_by_one(signature)
        return batch.returned(signature, results)

    signature.register("FuncTorchBatched", kernel)


def register_random_batching(signature: Signature) -> None:
    """Follow vmap's `randomness`, also in a call whose tensors are not mapped over."""

    def kernel(arguments: Arguments) -> Any:
        vmap = compat.current_transform()
        batch, randomness = _Batch(vmap.level(), arguments), vmap.randomness()
        with compat.ExcludeKeys(_IN_VMAP):
            if randomness == "different":
                batch.size = vmap.batch_size()
                return batch.returned(signature, batch.one_by_one(signature))
            if randomness == "same" and batch.size is None:
                return signature.call(arguments)
            if any(map(compat.is_fake, batch.tensors)):
                raise NotImplementedError(
                    f"vmap: {signature.name} may draw random numbers, and so can be traced only "
                    'with randomness="different".'
                )
            with compat.DisableFuncTorch():
                states = RandomStates(arguments.values())

            def rewind() -> None:
                with compat.DisableFuncTorch():
                    if randomness == "error" and states.have_moved():
                        raise RuntimeError(
                            f"vmap: {signature.name} draws random numbers. Give vmap "
                            'randomness="different" or randomness="same".'
                        )
                    states.restore()

            if batch.size is None:
                returned = signature.call(arguments)
            else:
                returned = batch.returned(signature, batch.one_by_one(signature, rewind))
            if randomness == "error":
                rewind()
            return returned

    signature.register("FuncTorchVmapMode", kernel)


class _Batch:
    """One call's arguments at one level of vmap."""

    def __init__(self, level: int, arguments: Arguments) -> None:
        self.level = level
        self.arguments = arguments
        self.tensors = list(tensors_in(arguments.values()))
        mapped = (compat.unwrap_batched(tensor, level) for tensor in self.tensors)
        self.size = next((data.shape[dim] for data, dim in mapped if dim is not None), None)

    def maps(self, tensor: Tensor) -> bool:
        return compat.unwrap_batched(tensor, self.level)[1] is not None

    def wrap(self, tensor: Tensor) -> Tensor:
        return compat.add_batch_dim(tensor, 0, self.level)

    def returned(self, signature: Signature, results: list[Any]) -> Any:
        return signature.pack(
            [
                self.arguments[name] if name in signature.written else map_tensors(self.wrap, each)
                for name, each in zip(signature.aliased, results, strict=True)
            ]
        )

    def is_uniform(self) -> bool:
        # A tensor of no dimensions counts for less in promotion, which a batch dimension undoes.
        return len({tensor.dtype for tensor in self.tensors}) == 1

    def can_alias(self) -> bool:
        """Whether one strided view can serve all samples. Not under autograd: it skips formulas."""
        data, _ = compat.unwrap_batched(self.tensors[0], self.level)
        is_plain = not (compat.is_functorch_wrapped(data) or is_tracked([data]))
        return bool(self.size) and is_plain and not any(map(self.maps, self.tensors[1:]))

    def as_view(self, signature: Signature) -> list[Any]:
        data, dim = compat.unwrap_batched(self.tensors[0], self.level)
        assert dim is not None
        first = signature.call({**self.arguments, signature.names[0]: data.select(dim, 0)})

        def repeat(view: Tensor) -> Tensor:
            shape, strides = (data.shape[dim], *view.shape), (data.stride(dim), *view.stride())
            return view.as_strided(shape, strides)

        return [map_tensors(repeat, first)]

    def at_once(self, signature: Signature) -> list[Any]:
        rank = max(tensor.dim() for tensor in self.tensors)

        def batch_first(tensor: Tensor) -> Tensor:
            data, dim = compat.unwrap_batched(tensor, self.level)
            if dim is None:
                return data
            return data.movedim(dim, 0)[(slice(None), *(None,) * (rank - tensor.dim()))]

        return self._call(signature, batch_first)

    def one_by_one(
        self, signature: Signature, before_each: Callable[[], None] = lambda: None
    ) -> list[Any]:
        written = tensors_in(self.arguments[name] for name in signature.written)
        if not all(map(self.maps, written)):
            raise RuntimeError(
                f"vmap: {signature.name} writes to a tensor that is not mapped over, and each "
                "sample would write its own values there. Map over that tensor too."
            )

        def sample(index: int) -> list[Any]:
            def select(tensor: Tensor) -> Tensor:
                data, dim = compat.unwrap_batched(tensor, self.level)
                if dim is None:
                    return data
                # An empty batch still needs one call, to learn the shapes of the results.
                return data.select(dim, index) if self.size else data.new_zeros(tensor.shape)

            before_each()
            return self._call(signature, select)

        samples = [sample(index) for index in range(self.size or 1)]
        return [
            None if name in signature.written else self._stack(signature, column)
            for name, column in zip(signature.aliased, zip(*samples, strict=True), strict=True)
        ]

    def _call(self, signature: Signature, prepare: Any) -> list[Any]:
        arguments = {name: map_tensors(prepare, value) for name, value in self.arguments.items()}
        return signature.unpack(signature.call(arguments))

    def _stack(self, signature: Signature, column: tuple[Any, ...]) -> Any:
        first = column[0]
        if isinstance(first, Tensor):
            return torch.stack(column) if self.size else first.new_empty((0, *first.shape))
        if isinstance(first, list):
            return [self._stack(signature, items) for items in zip(*column, strict=True)]
        if any(value != first for value in column):
            raise RuntimeError(
                f"vmap: {signature.name} returns a number that differs between samples. "
                "Only a tensor can be batched."
            )
        return first
