"""Clear errors for functions that need real CUDA, where PyTorch's error is misleading or absent."""

from collections.abc import Callable
from typing import Any, NoReturn

from ... import compat
from ...config import config
from ..wrapping import Call, Wrap
from .replacing import replace, wrap

_REASONS = {
    "torch.cuda.CUDAGraph.__new__": "The device cannot capture a graph. Run the code as it is.",
    "torch.cuda.memory_stats_as_nested_dict": "The statistics are flat. Call memory_stats().",
    "torch.cuda.host_memory_stats_as_nested_dict": "There are no statistics of pinned memory.",
}


def refuse_the_rest() -> None:
    # Most other functions of torch.cuda begin by starting CUDA.
    start = f"torch.cuda.{compat.start_cuda.__name__}"
    reasons = {**_REASONS, start: "This call needs CUDA itself."}
    replace({path: _refusing(reason) for path, reason in reasons.items()})
    wrap([Wrap("torch", "set_default_tensor_type", _set_default_tensor_type, ("t",))])


def _set_default_tensor_type(call: Call) -> Any:
    wanted = call.argument("t")
    if str(wanted).startswith("torch.cuda.") or getattr(wanted, "is_cuda", False):
        _refusing("The device cannot be the default type. Call torch.set_default_device('cuda').")()
    return call.run()


def _refusing(reason: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(
            f"{reason} {config.package}.adapters.cuda only lends CUDA's names to the device "
            f"'{config.name}'."
        )

    return refuse
