"""What the bridge does with host memory that a queued copy still uses, and with raw bytes."""

import contextlib
import threading

import pytest
import torch
from chosen_backend import DEVICE, assert_same, held, module

VALUES = torch.arange(1.0, 65.0).reshape(8, 8)


@contextlib.contextmanager
def delayed(stream):
    """Work that the block queues on the stream runs only after a while, or when it is awaited."""
    with contextlib.ExitStack() as gate:
        gate.enter_context(held(stream))
        opener = threading.Timer(0.05, gate.pop_all().close)
    try:
        yield opener.start
    finally:
        opener.join()
        stream.synchronize()


@contextlib.contextmanager
def being_downloaded(values):
    source, side = values.to(DEVICE), module.Stream()
    host = torch.zeros(values.shape, dtype=values.dtype, pin_memory=True)
    with delayed(side) as start_clock:
        with module.stream(side):
            host.copy_(source, non_blocking=True)
        start_clock()
        yield host, side


UPLOADS = {
    "whole": lambda host, device: host.to(device),
    "not blocking": lambda host, device: host.to(device, non_blocking=True),
    "strided": lambda host, device: host[:, :7].to(device),
    "cast": lambda host, device: host.to(device, torch.float64),
    "broadcast": lambda host, device: torch.empty(3, 8, device=device).copy_(host[2]),
    "operand": lambda host, device: torch.empty(3, device=device).fill_(2) * host[1, 1],
    "lazy clone": lambda host, device: torch._lazy_clone(host).add_(1).to(device),
}


@pytest.mark.parametrize("upload", UPLOADS)
@pytest.mark.parametrize("place", ["same stream", "other stream", "other device"])
def test_an_upload_reads_what_a_download_is_yet_to_write(upload, place):
    device = f"{DEVICE}:{int(place == 'other device')}"
    expected = UPLOADS[upload](VALUES, "cpu")
    stays = place == "same stream"
    with being_downloaded(VALUES) as (host, side), module.stream(side if stays else None):
        assert_same(UPLOADS[upload](host, device), expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32], ids=str)
def test_the_later_of_two_downloads_wins(dtype):
    sevens = torch.full((8, 8), 7, dtype=dtype).to(DEVICE)
    with being_downloaded(VALUES) as (host, _):
        host.copy_(sevens)
    assert host.unique().tolist() == [7]


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32], ids=str)
def test_a_download_does_not_spoil_an_upload_that_is_yet_to_read(dtype):
    sevens, host = torch.full((8, 8), 7, dtype=dtype).to(DEVICE), VALUES.pin_memory()
    moved, side = torch.empty(8, 8, device=DEVICE), module.Stream()
    with delayed(side) as start_clock:
        with module.stream(side):
            moved.copy_(host, non_blocking=True)
        start_clock()
        host.copy_(sevens)
    assert_same(moved, VALUES)


def test_copies_that_do_not_conflict_do_not_wait():
    host, side = VALUES.pin_memory(), module.Stream()
    rows = torch.zeros(2, 8).to(DEVICE)
    with held(side):
        with module.stream(side):
            rows[0].copy_(host[0], non_blocking=True)
            host[1].copy_(rows[1], non_blocking=True)
        assert_same(host[0].to(DEVICE), VALUES[0])
        assert_same(host[2:, :7].to(DEVICE), VALUES[2:, :7])
        assert not side.query()
    side.synchronize()


def test_resizing_does_not_free_memory_under_a_download():
    with being_downloaded(VALUES) as (host, _):
        address = host.data_ptr()
        host.untyped_storage().resize_(0)
        others = [torch.zeros(8, 8).pin_memory() for _ in range(50)]
    assert address not in [other.data_ptr() for other in others]
    assert not any(other.any() for other in others)


BOOL_READS = {
    **{
        str(dtype): lambda flags, dtype=dtype: flags.to(dtype)
        for dtype in (torch.float32, torch.float16, torch.int64, torch.uint8)
    },
    "strided copy": lambda flags: flags[::2].clone().view(torch.uint8),
    "download": lambda flags: torch.empty(6).copy_(flags).to(flags.device),
    "item": lambda flags: torch.tensor([flag.item() for flag in flags], device=flags.device),
    "product": lambda flags: flags * torch.full((6,), 3.0, device=flags.device),
    "sum": lambda flags: flags.sum(dtype=torch.float32),
}


@pytest.mark.parametrize("read", BOOL_READS)
def test_any_byte_but_zero_is_true(read):
    raw = torch.tensor([0, 2, 255, 1, 128, 0], dtype=torch.uint8)
    expected = BOOL_READS[read](raw != 0)
    assert_same(BOOL_READS[read](raw.to(DEVICE).view(torch.bool)), expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.int16, torch.complex64], ids=str)
def test_byteswap(dtype):
    moved = VALUES.to(DEVICE)
    expected, actual = VALUES + VALUES, moved + moved
    for tensor in (expected, actual):
        tensor.untyped_storage().byteswap(dtype)
    assert_same(actual.view(torch.int32), expected.view(torch.int32))
