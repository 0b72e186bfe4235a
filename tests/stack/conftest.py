import pytest
import torch
import torch_npy  # noqa: F401


@pytest.fixture(autouse=True)
def native_only():
    torch.manual_seed(0)
    with torch.npy.fallback("error"):
        yield


@pytest.fixture(params=["npy", pytest.param("inductor", marks=pytest.mark.slow)])
def compiled(request, tmp_path, monkeypatch):
    # A graph from an earlier run's cache would not test this code.
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    torch.compiler.reset()
    return lambda function, **options: torch.compile(
        function, backend=request.param, fullgraph=True, **options
    )
