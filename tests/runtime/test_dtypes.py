"""The one list of dtypes, against PyTorch and the driver's header."""

import re

import torch
import torch_npy  # noqa: F401
from backendgen._installation import RUNTIME
from backendgen._runtime.dtypes import COMPUTED, DTYPES, NAMES


def test_each_name_and_alias_is_pytorch_s():
    for each in DTYPES:
        assert str(getattr(torch, each.alias or each.name)) == f"torch.{each.name}"


def test_the_driver_s_header_numbers_the_same_dtypes_as_pytorch_does():
    # The header is a released format, so it is written out and not generated.
    header = (RUNTIME / "csrc/driver/driver.h").read_text()
    enumeration = header[header.index("enum BgDType") : header.index("BG_DTYPE_LIMIT")]
    numbered = {
        name.lower(): torch.ops.aten.empty((), dtype=int(number), device="meta").dtype
        for name, number in re.findall(r"BG_(\w+) = (\d+)", enumeration)
    }
    assert numbered == {name: getattr(torch, name) for name in NAMES}


def test_the_device_offers_the_dtypes_that_it_computes_with():
    offered = torch.accelerator.get_device_capability(0)["supported_dtypes"]
    assert set(offered) == {getattr(torch, name) for name in COMPUTED}
