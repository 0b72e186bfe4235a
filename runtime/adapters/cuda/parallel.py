"""The three transfers of `nn.DataParallel` that PyTorch has only for CUDA."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ...config import config
from ...device.devices import DeviceLike, device_index
from .replacing import replace


def serve_data_parallel() -> None:
    transfers = (scatter, gather, broadcast_coalesced)
    replace(
        {
            **{f"torch.nn.parallel.comm.{each.__name__}": each for each in transfers},
            # DataParallel calls this when it sums gradients, and PyTorch's version warns.
            "torch.cuda.nccl.is_available": lambda tensors: False,
        }
    )


def scatter(
    tensor: Tensor,
    devices: Sequence[DeviceLike],
    chunk_sizes: Sequence[int] | None = None,
    dim: int = 0,
    streams: object = None,
) -> tuple[Tensor, ...]:
    """`streams` is ignored. The copies are queued on the current streams, so need no wait."""
    parts = tensor.split(list(chunk_sizes), dim) if chunk_sizes else tensor.chunk(len(devices), dim)
    # A small batch has fewer parts than there are devices.
    return tuple(_sent(part, device) for part, device in zip(parts, devices, strict=False))


def gather(tensors: Sequence[Tensor], dim: int = 0, destination: DeviceLike = None) -> Tensor:
    is_host = str(destination) in ("cpu", "-1")
    whole = torch.cat([each.cpu() if is_host else _to(each, destination) for each in tensors], dim)
    return _as_real(whole)


def broadcast_coalesced(
    tensors: Sequence[Tensor], devices: Sequence[DeviceLike], buffer_size: int = 0
) -> list[list[Tensor]]:
    return [[_sent(each, device) for each in tensors] for device in devices]


def _to(tensor: Tensor, device: DeviceLike) -> Tensor:
    return tensor.to(torch.device(config.name, device_index(device)))


def _sent(tensor: Tensor, device: DeviceLike) -> Tensor:
    return _as_real(_to(tensor, device))


def _as_real(tensor: Tensor) -> Tensor:
    """PyTorch's callers expect a complex tensor as pairs of reals, and convert it back."""
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor
