import pytest
import torch


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_a_copy_between_devices_is_staged_though_the_host_can_address_both(dtype):
    x = torch.ones(3, device="npy:0")
    before = torch.npy.staging_counts().get("aten::copy_", 0)
    x.to(dtype, copy=True)
    assert x.to("npy:1", dtype).tolist() == [1, 1, 1]
    assert torch.npy.staging_counts()["aten::copy_"] == before + 1
    with torch.npy.staging("error"), pytest.raises(NotImplementedError, match="two devices"):
        x.to("npy:1", dtype)


@pytest.mark.parametrize("devices", [("npy", "npy"), ("cpu", "npy"), ("npy", "cpu")], ids=str)
@pytest.mark.parametrize("shapes", [((0, 1), (0, 2)), ((0,), (2,)), ((3,), (1, 3))], ids=str)
def test_a_source_must_broadcast_even_if_nothing_is_copied(devices, shapes):
    with pytest.raises(RuntimeError):
        torch.empty(shapes[0]).copy_(torch.ones(shapes[1]))
    destination, source = (torch.ones(s, device=d) for s, d in zip(shapes, devices, strict=True))
    with pytest.raises(RuntimeError):
        destination.copy_(source)
