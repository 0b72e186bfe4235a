"""Each type of `tensor_metadata` field."""

import math
import pickle

import pytest
import torch
import torch_acme  # noqa: F401


def test_defaults_have_their_field_s_type():
    fields = torch.acme.get_metadata(torch.ones(1, device="acme"))
    assert repr(fields) == "{'tiling': 'dense', 'bank': 3, 'scale': 1.0, 'packed': False}"


@pytest.mark.parametrize("scale", [0.1, -0.0, 1e300, math.inf, math.nan, 2])
def test_values_come_back_exactly(scale):
    x = torch.ones(1, device="acme")
    torch.acme.set_metadata(x, bank=-(2**70), scale=scale, packed=True)
    expected = {"tiling": "dense", "bank": -(2**70), "scale": float(scale), "packed": True}
    assert repr(torch.acme.get_metadata(pickle.loads(pickle.dumps(x)))) == repr(expected)


@pytest.mark.parametrize("wrong", [{"bank": True}, {"bank": 1.0}, {"packed": 1}, {"scale": "1"}])
def test_a_value_of_another_type_changes_nothing(wrong):
    x = torch.ones(1, device="acme")
    with pytest.raises(TypeError, match="must be"):
        torch.acme.set_metadata(x, tiling="rows", **wrong)
    assert torch.acme.get_metadata(x)["tiling"] == "dense"
