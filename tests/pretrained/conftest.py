import pytest
import torch
import torch_npy  # noqa: F401


@pytest.fixture(autouse=True)
def native_only():
    torch.manual_seed(0)
    with torch.npy.fallback("error"):
        yield


@pytest.fixture(scope="session")
def transformers():
    """Imported late, so that collecting these tests does not need the `pretrained` extra."""
    import transformers

    return transformers
