"""Collectives over the chip's own link. Gloo serves any call that is missing or declined here."""

from typing import Any

from torch.distributed import Store
from torch_pebble.kernel_types import DeviceTensor

from . import sdk
from .kernels import operand
from .sdk import Link, Queue


def connect(store: Store, rank: int, size: int) -> Link:
    if rank:
        return Link(rank, size, store.get("ticket").decode())
    link = Link(rank, size)
    store.set("ticket", link.ticket)
    link.admit_all()
    return link


def all_reduce(
    device: int, stream: Queue, link: Link, rank: int, size: int, tensor: DeviceTensor, op: str
) -> Any:
    if op != "sum":
        return NotImplemented
    stream.submit(sdk.all_reduce, link, operand(tensor))


def broadcast(
    device: int, stream: Queue, link: Link, rank: int, size: int, tensor: DeviceTensor, root: int
) -> None:
    stream.submit(sdk.broadcast, link, operand(tensor), root)


def all_gather(
    device: int,
    stream: Queue,
    link: Link,
    rank: int,
    size: int,
    output: DeviceTensor,
    input: DeviceTensor,
) -> None:
    stream.submit(sdk.all_gather, link, operand(output), operand(input))
