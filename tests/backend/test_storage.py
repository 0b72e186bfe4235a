import gc

import pytest
import torch
from torch_npy._runtime.bridge import native


def test_tensors_are_plain_and_views_share_storage():
    x = torch.zeros(2, 3, device="npy")
    assert type(x) is torch.Tensor
    x.t()[1].unfold(0, 1, 1).fill_(5)
    assert x.tolist() == [[0, 5, 0], [0, 5, 0]]
    assert x[1].data_ptr() - x.data_ptr() == 12


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.empty(3, device="npy").untyped_storage(),
        lambda: torch.empty_strided((2, 2), (1, 2), device="npy").untyped_storage(),
        lambda: (torch.ones(3, device="npy") + 1).untyped_storage(),
        lambda: torch.UntypedStorage(8, device="npy"),
        lambda: torch.UntypedStorage(8).to(device="npy:1"),
    ],
)
def test_storage_is_the_backends_own_class(make):
    assert native.has_device_storage(make())
    assert not native.has_device_storage(make().cpu())


def test_storage_resizes_copies_and_moves():
    storage = torch.UntypedStorage([1, 2, 3]).to(device="npy:1")
    storage.resize_(1000)
    assert (storage.device, storage.nbytes()) == (torch.device("npy:1"), 1000)
    storage.resize_(2)
    other = torch.UntypedStorage(2, device="npy:0")
    other.copy_(storage)
    assert other.cpu().tolist() == storage.clone().tolist() == [1, 2]


def test_resize_keeps_contents_and_set_shares():
    x = torch.arange(4.0, device="npy")
    view = x[1:]
    x.resize_(40, 10)
    assert view.tolist() == [1, 2, 3]
    y = torch.empty(0, device="npy").set_(x.untyped_storage(), 1, (2,), (2,))
    assert y.tolist() == [1, 3]
    assert y.set_(view).is_set_to(view)
    assert y.set_().untyped_storage().nbytes() == 0


def test_a_shrunken_storage_is_an_error_and_not_a_crash():
    x = torch.ones(100, device="npy")
    x.untyped_storage().resize_(0)
    for use in (lambda: x + 1, x.cpu, x.half):
        with pytest.raises(RuntimeError, match="storage holds 0"):
            use()


@pytest.mark.parametrize("target", ["cpu", "npy:0", "npy:1"])
@pytest.mark.parametrize("source", ["cpu", "npy:0"])
def test_copies_broadcast_cast_and_keep_gaps(source, target):
    base = torch.zeros(2, 6, dtype=torch.float16, device=target)
    base[:, ::2].copy_(torch.tensor([1, 2, 3], device=source))
    assert base.tolist() == [[1, 0, 2, 0, 3, 0]] * 2
    z = torch.tensor([1 + 2j], device=source).conj()
    assert torch.zeros(1, dtype=z.dtype, device=target).copy_(z).tolist() == [1 - 2j]
    with pytest.raises(RuntimeError, match="must match"):
        base.copy_(torch.ones(4, device=source))


@pytest.mark.parametrize("pinned", [False, True])
def test_a_copy_outlives_its_source(pinned):
    source = torch.full((1000,), 3.0, pin_memory=pinned)
    copy = source.to("npy", non_blocking=True)
    del source
    gc.collect()
    torch.zeros(1000, pin_memory=pinned)
    assert copy.sum().item() == 3000


def test_lazy_clones_part_when_written():
    x = torch.ones(3, device="npy")
    clone = x._lazy_clone()
    clone.add_(1)
    assert (x.tolist(), clone.tolist()) == ([1, 1, 1], [2, 2, 2])
    # The last owner takes the memory back with no copy.
    address = x.const_data_ptr()
    assert x.mul_(5).tolist() == [5, 5, 5] and x.data_ptr() == address


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int32, torch.bool])
@pytest.mark.parametrize(
    "make",
    [
        lambda **options: torch.empty(3, **options),
        lambda **options: torch.empty_strided((2, 2), (1, 2), **options),
        lambda **options: torch.zeros(2, **options).resize_(5),
        lambda **options: torch.zeros(5, **options)[:1].resize_(4),
    ],
)
def test_deterministic_mode_fills_new_memory(make, dtype):
    torch._C._set_deterministic_algorithms(True)
    try:
        actual, expected = make(dtype=dtype, device="npy"), make(dtype=dtype)
    finally:
        torch._C._set_deterministic_algorithms(False)
    torch.testing.assert_close(actual.cpu(), expected, equal_nan=True)


@pytest.mark.filterwarnings("ignore:TypedStorage is deprecated")
def test_pinning():
    x = torch.arange(6.0)
    pinned = x.pin_memory()
    assert pinned.is_pinned() and pinned[2:].is_pinned() and not x.is_pinned()
    assert torch.equal(pinned, x)
    for storage in (x.untyped_storage(), x.storage()):
        assert not storage.is_pinned("npy")
        assert storage.pin_memory("npy").is_pinned("npy")
    with pytest.raises(RuntimeError, match="only dense CPU"):
        x.to("npy").pin_memory()
