"""A tensor whose storage was freed or shrunk under it never shows other memory."""

import copy
import io
import pickle

import pytest
import torch


def reloaded(tensor, zipped=True, **options):
    file = io.BytesIO()
    torch.save(tensor, file, _use_new_zipfile_serialization=zipped)
    file.seek(0)
    return torch.load(file, **options)


def shrunk(nbytes, device="npy"):
    tensor = torch.arange(6.0, device=device)
    tensor.untyped_storage().resize_(nbytes)
    return tensor


USES = {
    "checkpoint": reloaded,
    "old checkpoint": lambda x: reloaded(x, zipped=False, weights_only=False),
    "checkpoint moved by a function": lambda x: reloaded(x, map_location=lambda s, _: s.npy(1)),
    "pickle": lambda x: pickle.loads(pickle.dumps(x)),
    "deepcopy": copy.deepcopy,
    "clone": torch.clone,
    "cpu": torch.Tensor.cpu,
    "cast": torch.Tensor.double,
    "other device": lambda x: x.to("npy:1"),
    "tolist": torch.Tensor.tolist,
    "overwritten": lambda x: x.copy_(torch.ones(6)),
    "filled": lambda x: x.copy_(torch.ones(1)),
}


@pytest.mark.parametrize("nbytes", [0, 8])
@pytest.mark.parametrize("use", USES)
def test_it_cannot_be_used(use, nbytes):
    with pytest.raises(RuntimeError, match=f"needs 24 bytes of storage, but .* holds {nbytes}"):
        USES[use](shrunk(nbytes))


def test_a_cpu_tensor_is_checked_on_its_way_to_or_from_the_device():
    host, moved = shrunk(8, "cpu"), torch.ones(6, dtype=torch.float64, device="npy")
    for use in (
        lambda: reloaded(host, map_location="npy"),
        lambda: moved.copy_(host),
        lambda: host.copy_(moved),
    ):
        with pytest.raises(RuntimeError, match="needs 24 bytes of storage"):
            use()


def test_a_storage_still_grows_when_it_is_asked_to():
    loaded = reloaded(torch.arange(3.0, device="npy"))
    assert loaded.resize_(50)[:3].tolist() == [0, 1, 2]
    for storage in (loaded.untyped_storage(), torch.UntypedStorage(4, device="npy")):
        torch.empty(0, device="npy").set_(storage, 0, (100,))
        assert storage.nbytes() == 400
    twin = copy.deepcopy(torch.arange(3.0, device="npy"))
    assert twin.set_(twin.untyped_storage(), 0, (9,))[:3].tolist() == [0, 1, 2]
