"""Typed fields on a tensor, kept as PyTorch's BackendMeta.

PyTorch saves BackendMeta as a map from string to bool, so a field and its value make up one key:
``backendgen/1/["bank", 3]``. The 1 is the version of this encoding. Keys that this schema cannot
read stay on the tensor, and are saved again.
"""

import json
import warnings
from collections.abc import Mapping
from typing import Any

from torch import Tensor

from .. import compat
from ..bridge import native
from ..config import config

Value = str | int | float | bool

_FAMILY = "backendgen/"
_PREFIX = f"{_FAMILY}1/"


_defaults: dict[str, Value] = {}


def define_fields(defaults: Mapping[str, Value]) -> None:
    """Take the schema's `tensor_metadata`. A field has the type of its default."""
    _defaults.update(defaults)
    # deepcopy keeps metadata through a kernel for new_empty, unless the schema has its own.
    if not compat.has_kernel_for_key("aten::new_empty", "PrivateUse1"):
        native.keep_metadata_in_deep_copies()


def fields_for_kernel(value: Any) -> Any:
    """The fields of an argument, which are the defaults for one that is absent or on the host."""
    if isinstance(value, list):
        return [fields_for_kernel(item) for item in value]
    return get_metadata(value) if isinstance(value, Tensor) and not value.is_cpu else {**_defaults}


def get_metadata(tensor: Tensor, /) -> dict[str, Any]:
    """Return every metadata field of a tensor on the device, as a new dict."""
    fields = dict(_defaults)
    for key in _keys(tensor):
        name, value = _decode(key)
        if name is None and key.startswith(_FAMILY):
            _warn(f"Tensor metadata {key!r} is in an encoding that this backend cannot read")
        elif name in fields:
            try:
                fields[name] = _checked(name, value)
            except TypeError as error:
                _warn(f"Saved {error}")
    return fields


def set_metadata(tensor: Tensor, /, **fields: Value) -> None:
    """Set some metadata fields of a tensor on the device, and keep the others."""
    kept = [key for key in _keys(tensor) if _decode(key)[0] not in fields]
    # json escapes all but ASCII, so any text fits: NUL and lone surrogates too.
    added = [_PREFIX + json.dumps([name, _checked(name, fields[name])]) for name in fields]
    native.set_metadata(_unwrapped(tensor), kept + added)


def _keys(tensor: Tensor) -> list[str]:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"Expected a tensor, but got {type(tensor).__name__}")
    if compat.is_fake(tensor):
        # On NotImplementedError, torch.compile breaks the graph and passes the real tensor.
        raise NotImplementedError(
            "A tensor that is being traced has no metadata. Use it outside the traced code, "
            "or in a `dispatch` expression for PrivateUse1, which gets the real tensor."
        )
    if tensor.device.type != config.name:
        raise ValueError(
            f"Only tensors on {config.name} have this metadata, but the tensor is on "
            f"{tensor.device}. Move it with .to('{config.name}') first."
        )
    return native.get_metadata(_unwrapped(tensor))


def _unwrapped(tensor: Tensor) -> Tensor:
    """The tensor inside torch.func's wrappers, which is the one that holds the fields."""
    while compat.is_functorch_wrapped(tensor):
        tensor = compat.unwrap_transformed(tensor)
    return tensor


def _checked(name: str, value: Any) -> Value:
    if name not in _defaults:
        known = ", ".join(_defaults) or "no fields"
        raise TypeError(f"Unknown metadata field '{name}'. `tensor_metadata` has {known}.")
    kind = type(_defaults[name])
    accepted = (int, float) if kind is float else kind
    if not isinstance(value, accepted) or (isinstance(value, bool) and kind is not bool):
        raise TypeError(f"metadata field '{name}' must be {kind.__name__}, but is {value!r}")
    return float(value) if kind is float else value


def _decode(key: str) -> tuple[str | None, Any]:
    try:
        match json.loads(key.removeprefix(_PREFIX)) if key.startswith(_PREFIX) else None:
            case [str(name), value]:
                return name, value
    except ValueError:
        pass
    return None, None


def _warn(problem: str) -> None:
    warnings.warn(f"{problem}. The default is used instead.", stacklevel=3)
