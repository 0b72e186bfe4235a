"""Any view that a kernel may return is spelled with ATen's operators for tracing."""

import pytest
import torch
import torch_npy  # noqa: F401
from torch.fx.experimental.proxy_tensor import make_fx
from torch_npy._runtime.dispatch.views import _Geometry, _rebuild

BASES = {
    "contiguous": lambda memory: memory[:24].view(4, 6),
    "offset": lambda memory: memory[5:29].view(4, 6),
    "transposed": lambda memory: memory[1:25].view(6, 4).t(),
    "gaps": lambda memory: memory.view(8, 12)[1::2, 1::2],
    "expanded": lambda memory: memory[2:8].expand(4, 6),
}
WRITABLE = {
    "same": lambda x: x,
    "slice": lambda x: x[1::2, 2:5],
    "select": lambda x: x[:, 4],
    "element": lambda x: x[2, 3],
    "transpose": lambda x: x[:3, ::3].t()[None],
}
OTHERS = {
    "split": lambda x: x.unflatten(1, (2, 3)),
    "diagonal": lambda x: x.diagonal(1),
    "windows": lambda x: x.unfold(1, 3, 2),
    "broadcast": lambda x: x[1].expand(2, 6),
    "empty": lambda x: x[:0],
    "bits": lambda x: x.view(torch.int32),
}


@pytest.mark.parametrize("view", WRITABLE | OTHERS)
@pytest.mark.parametrize("base", BASES)
def test_the_rebuilt_view_has_the_same_elements(base, view):
    x = BASES[base](torch.arange(96.0))
    expected = (WRITABLE | OTHERS)[view](x)
    geometry = _Geometry.of(expected, expected.storage_offset() - x.storage_offset())
    graph = make_fx(lambda x: _rebuild(x, geometry))(x)
    assert torch.equal(graph(x), expected)
    assert graph(x).data_ptr() == expected.data_ptr()
    if view in WRITABLE:
        assert "as_strided" not in graph.code
