"""One call as a dispatch mode sees it."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from ..._runtime import compat
from ..._runtime.checking.reference import is_inexact
from ..._runtime.compat import OpOverload, elementwise_dtypes, lookup_op, tree_leaves, tree_map_only
from ..._runtime.dtypes import name_of
from ..._schema.contracts import stated_contracts
from .routes import Route

_FUNCTIONAL_DTYPES: dict[tuple[Any, ...], torch.dtype | None] = {}


class Call:
    def __init__(self, op: OpOverload, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        self.op = op
        self.declared = compat.schema_of(op).arguments
        self.given = dict(zip((each.name for each in self.declared), args, strict=False)) | kwargs
        self.tensors = {
            each.name: found[0]
            for each in self.declared
            if not each.is_out and (found := tensors_in(self.given.get(each.name)))
        }
        """The first tensor of each input that has any."""

    @property
    def device(self) -> torch.device:
        devices = [tensor.device for tensor in tensors_in(list(self.given.values()))]
        devices += [value for value in self.given.values() if isinstance(value, torch.device)]
        return next((device for device in devices if device.type != "cpu"), torch.device("cpu"))

    @property
    def sparse_key(self) -> torch.DispatchKey | None:
        """The key that serves it on the CPU, if it has a sparse tensor or asks for one."""
        layouts = {tensor.layout for tensor in tensors_in(list(self.given.values()))}
        layouts.add(self.given.get("layout") or torch.strided)
        if layouts & {torch.sparse_csr, torch.sparse_csc, torch.sparse_bsr, torch.sparse_bsc}:
            return torch.DispatchKey.SparseCsrCPU
        return torch.DispatchKey.SparseCPU if torch.sparse_coo in layouts else None

    def dtype(self, route: Route) -> str:
        """The dtype that is matched against an entry's `dtypes`."""
        operands = tree_leaves([self.given.get(name) for name in route.operands])
        if any(isinstance(each, Tensor) for each in operands):
            kinds = compat.PromotionKind
            kind = kinds.INT_TO_FLOAT if route.promotes_to_float else kinds.DEFAULT
            with contextlib.suppress(RuntimeError, ValueError):
                promoted = elementwise_dtypes(*operands, type_promotion_kind=kind)[1]
                # An operator such as `sqrt` computes integers in floating point, which only its
                # meta function reveals.
                if route.structured and not is_inexact(promoted):
                    result = self.functional_dtype(route)
                    promoted = result if result and is_inexact(result) else promoted
                return name_of(promoted)
        selectors = stated_contracts().usual.selectors
        inputs = [tensor for name, tensor in self.tensors.items() if name not in selectors]
        if tensors := [*inputs, *tensors_in(list(self.given.values()))]:
            return name_of(tensors[0].dtype)
        return name_of(self.given.get("dtype") or torch.get_default_dtype())

    def functional_dtype(self, route: Route) -> torch.dtype | None:
        """The dtype of the first result of the operator's functional form."""
        variant = (self.op, torch.get_default_dtype(), *self.variant())
        if variant not in _FUNCTIONAL_DTYPES:
            blank = Call(self.op, (), tree_map_only(Tensor, lambda t: t.to("meta"), self.given))
            try:
                result = blank.run(lookup_op(route.key), with_out=False)
            except Exception:
                # There is no meta function, or the program's own call is about to raise.
                return None
            _FUNCTIONAL_DTYPES[variant] = next((each.dtype for each in tensors_in(result)), None)
        return _FUNCTIONAL_DTYPES[variant]

    def variant(self) -> tuple[Any, ...]:
        """A key of the properties of the arguments that a decomposition may branch on."""
        return tuple(
            (each.dtype, each.dim()) if isinstance(each, Tensor) else _coarse(each)
            for each in tree_leaves(self.given)
        )

    def run(self, function: Callable[..., Any], *, with_out: bool = True) -> Any:
        """Call a function that has the operator's signature."""
        declared = [each for each in self.declared if with_out or not each.is_out]
        return function(
            *(self._value(each) for each in declared if not each.kwarg_only),
            **{
                each.name: self._value(each)
                for each in declared
                if each.kwarg_only and each.name in self.given
            },
        )

    def inputs(self) -> list[Any]:
        return [self._value(each) for each in self.declared if not each.is_out]

    def _value(self, argument: torch.Argument) -> Any:
        value: Any = self.given.get(argument.name, argument.default_value)
        is_number = isinstance(value, int | float | complex) and str(argument.type) == "Tensor"
        base = compat.base_name_of(self.op)
        # A dispatch mode gets a wrapped number as a Python number, but few operators accept a
        # Python number for a Tensor argument.
        takes_numbers = self.op.namespace == "prims" or compat.allows_numbers_as_tensors(base)
        if is_number and not takes_numbers:
            other: Any = next(iter(self.tensors.values()), value)
            return torch.tensor(value, dtype=torch.result_type(other, value), device="cpu")
        return value

    @contextlib.contextmanager
    def rehearsal(self) -> Iterator["Call"]:
        """A copy of the call that can run without any effect on the program."""
        copied = tree_map_only(torch.Generator, torch.Generator.clone_state, self.given)
        contract = stated_contracts().find([self.op.name()])
        also_written = contract.mutates if contract else ()
        for each in self.declared:
            if each.name in copied and (each.is_write or each.name in also_written):
                copied[each.name] = tree_map_only(Tensor, Tensor.clone, copied[each.name])
        device = self.device
        draws = torch.Tag.nondeterministic_seeded in self.op.tags
        indices = [] if device.type == "cpu" else [device.index or 0]
        with torch.random.fork_rng(indices, enabled=draws, device_type=device.type):
            yield Call(self.op, (), copied)


def tensors_in(value: Any) -> list[Tensor]:
    return [each for each in tree_leaves(value) if isinstance(each, Tensor)]


def _coarse(value: Any) -> Any:
    is_amount = isinstance(value, int | float | complex) and value not in (0, 1, 2)
    return type(value) if is_amount else value
