"""One call, described with CPU tensors, that can be made on any device."""

from __future__ import annotations

import contextlib
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence

from ...._runtime.dtypes import name_of


class LeftOut(Exception):
    """A call cannot be judged, for a reason that does not lie with the backend."""


@dataclass(frozen=True)
class OnHost:
    """An argument that PyTorch wants on the CPU whatever the device of the others."""

    tensor: Tensor


@dataclass(frozen=True)
class Trial:
    sample: int
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    # How the call differs from the database's sample.
    variant: str = ""
    # The arguments that the call is meant to write to.
    written: tuple[Tensor, ...] = ()
    # If set, the outcome is the gradient of what this selects from the result.
    differentiate: Callable[[Any], Any] | None = None
    # If set, the call must raise this.
    raises: type[BaseException] | None = None
    # The same call on plain operands, in case it is the CPU that mishandles unusual ones.
    plain: Trial | None = None
    # Whether to draw enough to compare distributions, should the call turn out to be random.
    draw_many: bool = False
    # Whether conform made the operands up, in which case the problem may be ill-conditioned.
    is_made_up: bool = False

    def describe(self) -> str:
        words = [
            *map(_describe, self.args),
            *(f"{k}={_describe(v)}" for k, v in self.kwargs.items()),
        ]
        text = f"({', '.join(words)})"
        text = text if len(text) <= 500 else f"{text[:500]}...)"
        return f"{text} [{self.variant}]" if self.variant else text


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, PackedSequence):
        data, batch_sizes, *indices = tree
        return PackedSequence(function(data), batch_sizes, *map(function, indices))
    if type(tree) in (list, tuple):
        return type(tree)(map_leaves(function, item) for item in tree)
    if isinstance(tree, dict):
        return {key: map_leaves(function, item) for key, item in tree.items()}
    return function(tree)


def map_tensors(function: Callable[[Tensor], Any], tree: Any) -> Any:
    return map_leaves(lambda leaf: function(leaf) if isinstance(leaf, Tensor) else leaf, tree)


def leaves(tree: Any) -> Iterator[Any]:
    if isinstance(tree, PackedSequence):
        yield tree.data
    elif isinstance(tree, list | tuple | dict):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from leaves(item)
    else:
        yield tree


def tensors_in(tree: Any) -> list[Tensor]:
    return [leaf for leaf in leaves(tree) if isinstance(leaf, Tensor)]


@contextlib.contextmanager
def default_dtype(dtype: torch.dtype) -> Iterator[None]:
    previous = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(previous)


def first_line(error: BaseException, width: int = 300) -> str:
    return f"{type(error).__name__}: {str(error).strip()}".partition("\n")[0][:width]


def innermost_frames(error: BaseException) -> str:
    """The innermost frames of the first cause, which is where a kernel went wrong."""
    while error.__cause__ is not None:
        error = error.__cause__
    return "".join(traceback.format_exception(error, limit=-4, chain=False))[-3000:].rstrip()


def _describe(value: Any) -> str:
    if isinstance(value, OnHost):
        return f"{_describe(value.tensor)} on the CPU"
    if isinstance(value, Tensor):
        text = f"{name_of(value.dtype)}{list(value.shape)}"
        if value.layout is torch.strided and not value.is_contiguous():
            text += f"/strides{value.stride()}"
        return text
    if isinstance(value, list | tuple):
        items = [_describe(item) for item in value[:6]] + ["..."] * (len(value) > 6)
        return ("[{}]" if isinstance(value, list) else "({})").format(", ".join(items))
    if isinstance(value, torch.nn.Module):
        mode = "train" if value.training else "eval"
        return f"{type(value).__name__}({value.extra_repr()}).{mode}()"
    return getattr(value, "__name__", None) or repr(value)
