"""Which operator serves `scaled_dot_product_attention`.

Note [Fused attention]
PyTorch's composite, SDPBackend.MATH, holds every score in memory at once. This device uses two
fused operators that need not. The CPU's flash operator draws no random number, so without dropout
the generator ends in the same state as after the composite. The "overrideable" operator adds
dropout and the mask's gradient. A call that neither can take goes to the composite. So does an
invalid call, which then gets PyTorch's own error.
"""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import compat
from ..bridge import native
from ..config import config
from ..dtypes import name_of
from .attention_steps import FLASH, OVERRIDEABLE, Steps
from .registration import OPERATORS
from .signature import Arguments, is_ordinary, is_traced, library, signature_of
from .ways import Cpu, Expression, NumpyKernel, Way, first_accepting


class _Fused(NamedTuple):
    choice: int
    """Its number in `torch.nn.attention.SDPBackend`."""
    forward: str

    @property
    def backward(self) -> str:
        return f"{self.forward}_backward"


_CHOICE = "aten::_fused_sdp_choice"
_MATH = 0
_FLASH = _Fused(1, FLASH)
_OVERRIDEABLE = _Fused(4, OVERRIDEABLE)


def register_attention() -> None:
    """Call this after the schema's registrations, since it fills only the keys that are free."""
    native.set_attention_choice(_ask_the_schema if _CHOICE in OPERATORS else _choose)
    if not compat.has_kernel_for_key(_CHOICE, "PrivateUse1"):
        library("aten").impl("_fused_sdp_choice", _choose, "PrivateUse1")
    for name in (_FLASH.backward, _OVERRIDEABLE.backward):
        if name in OPERATORS and not compat.has_kernel_for_key(name, "AutogradPrivateUse1"):
            signature_of(name).register_autograd("AutogradPrivateUse1", _differentiable_backward)


def _differentiable_backward(call: Arguments) -> tuple[Tensor | None, ...]:
    """A backward pass that can itself be differentiated, as `create_graph=True` needs."""
    steps = Steps(call)
    if "philox_seed" not in call:
        return tuple(steps.backward()[:3])
    steps.drop(call["philox_seed"], call["philox_offset"], call["query"])
    return tuple(steps.backward())


def _ask_the_schema(*arguments: Any) -> int:
    """Call the schema's `_fused_sdp_choice`. PyTorch asks a C++ stub, and never that operator."""
    if not is_traced(arguments[0]):
        signature = signature_of(_CHOICE)
        return signature.call(dict(zip(signature.names, arguments, strict=True)))
    # A kernel cannot be given a traced tensor.
    first = OPERATORS[_CHOICE].ways[0]
    return first.function(*arguments) if isinstance(first, Expression) else _MATH


def _choose(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> int:
    with compat.DisableTorchFunction():
        _refuse_nested(query, key, value)
        if not _may_fuse(query, key, value, attn_mask, dropout_p, is_causal, enable_gqa):
            return _MATH
        for fused in _served(query.dtype):
            if fused is _OVERRIDEABLE or _suits_flash(query, value, attn_mask, dropout_p):
                return fused.choice
    return _MATH


@functools.cache
def _served(dtype: torch.dtype) -> list[_Fused]:
    """The fused operators that have kernels for `dtype`, those that run on the device first."""
    name = name_of(dtype)

    def ways(*names: str) -> Iterator[Way]:
        for each in names:
            listed = OPERATORS[each].ways if each in OPERATORS else [Cpu()]
            yield first_accepting(listed, name, {"self": name, "query": name})

    def avoids(kinds: tuple[type[Way], ...], *names: str) -> bool:
        return not any(isinstance(way, kinds) for way in ways(*names))

    def fused_without(*kinds: type[Way]) -> list[_Fused]:
        # The overrideable operator keeps its seed in int64 tensors, and needs all 64 bits.
        has_int64 = config.has_dtype("int64") and not config.narrows_int64
        both = (_FLASH, _OVERRIDEABLE) if has_int64 else (_FLASH,)
        return [each for each in both if avoids(kinds, each.forward, each.backward)]

    on_device = fused_without(Cpu, NumpyKernel)
    # If the composite's steps run on the device, it is preferred to a fused NumPy kernel. A
    # _safe_softmax with no entry does not count against it: it decomposes into other operators.
    if avoids((Cpu, NumpyKernel), "aten::bmm") and avoids((NumpyKernel,), "aten::_safe_softmax"):
        return on_device
    return on_device + fused_without(Cpu)


def _refuse_nested(*tensors: Tensor) -> None:
    # PyTorch converts jagged tensors to strided nested ones, which the device refuses. PyTorch
    # swallows that error and calls this hook, and its composite would then fail obscurely on
    # strides.
    if any(each.is_nested for each in tensors):
        raise NotImplementedError(
            f"scaled_dot_product_attention does not support nested tensors on {config.name}. Call "
            "it on each sequence of `unbind()`, or pad the batch and pass `attn_mask`."
        )


def is_held_to_the_composite() -> bool:
    """Whether the program has ruled out fused attention, as with `sdpa_kernel(SDPBackend.MATH)`."""
    switches = torch.backends.cuda
    return switches.math_sdp_enabled() and not switches.flash_sdp_enabled()


def _may_fuse(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout_p: float,
    is_causal: bool,
    enable_gqa: bool,
) -> bool:
    tensors = [query, key, value] if mask is None else [query, key, value, mask]
    return (
        not is_held_to_the_composite()
        # The fused operators have no forward-mode formula, and a graph that is exported should
        # hold operators that other devices have.
        and compat.forward_ad_level() < 0
        and not compat.are_transforms_active()
        and not torch.compiler.is_exporting()
        and all(is_ordinary(each) and each.device == query.device for each in tensors)
        and query.is_floating_point()
        and 0 <= dropout_p <= 1
        # As on the CPU, a call may be both causal and masked only in 4-D and without dropout.
        and not (is_causal and mask is not None and (dropout_p or query.dim() != 4))
        and _shapes_agree(query, key, value, mask, enable_gqa)
        and (not is_traced(query) or _is_predicted(query, key))
    )


def _suits_flash(query: Tensor, value: Tensor, mask: Tensor | None, dropout_p: float) -> bool:
    if dropout_p or (mask is not None and mask.requires_grad and torch.is_grad_enabled()):
        return False
    # The flash operator's fake kernel assumes that the value is as wide as the query.
    return not is_traced(query) or _equal(query.size(-1), value.size(-1))


def _is_predicted(query: Tensor, key: Tensor) -> bool:
    """Whether PyTorch's fake kernels know the shape and the strides of the result."""
    return (
        query.dim() == key.dim() == 4
        and _equal(query.stride(-1), 1)
        and all(_expands(key.size(dim), query.size(dim)) or dim == 1 for dim in (0, 1))
        and (_equal(key.size(1), 1) or not _equal(query.size(1), 1))
    )


def _shapes_agree(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, enable_gqa: bool
) -> bool:
    """Whether the call is valid, not empty, and has a value for each key."""
    queries, keys = list(query.shape), list(key.shape)
    if min(len(queries), len(keys)) < (3 if enable_gqa else 2) or len(keys) != value.dim():
        return False
    if not all(map(_equal, keys[:-1], value.shape[:-1])) or not _equal(queries[-1], keys[-1]):
        return False
    if any(_equal(size, 0) for size in (*queries, *value.shape)):
        return False
    if enable_gqa:
        if not _equal(queries[-3] % keys[-3], 0):
            return False
        keys[-3] = queries[-3]
    rank = max(len(queries), len(keys))
    queries, keys = ([1] * (rank - len(sizes)) + sizes for sizes in (queries, keys))
    scores = [theirs if _equal(own, 1) else own for own, theirs in zip(queries, keys, strict=True)]
    scores[-2:] = queries[-2], keys[-2]
    return all(map(_expands, keys[:-2], scores)) and (
        mask is None
        or (mask.dim() <= rank and all(map(_expands, reversed(mask.shape), reversed(scores))))
    )


def _expands(size: int, wanted: int) -> bool:
    return _equal(size, wanted) or _equal(size, 1)


def _equal(first: int, second: int) -> bool:
    """Whether two sizes are equal. False if a symbolic size depends on data."""
    answer = first == second
    if isinstance(answer, bool):
        return answer
    # Slow to import, and already loaded by whoever made a symbolic size.
    from torch.fx.experimental.symbolic_shapes import guard_or_false

    return guard_or_false(answer)
