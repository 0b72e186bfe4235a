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
