"""The loop over elements, and the edge values that PyTorch's operator database does not sample."""

import pytest
import torch
from parity import assert_matches_cpu

LAYOUTS = {
    "past one run": lambda x: (x.view(-1)[:9001], x.view(-1)[5:9006]),
    "several lines to an item": lambda x: (x[:, :100], x[:, 1:101]),
    "long lines": lambda x: (x.view(7, -1)[:, 1:], x.view(7, -1)[:, :-1]),
    "short lines": lambda x: (x.view(-1, 3), x[0, :3]),
    "a column": lambda x: (x, x[:, :1]),
    "transposed": lambda x: (x[:, :210], x[:, 90:].T),
    "permuted": lambda x: (x.view(5, 42, 30, 10), x.view(10, 30, 42, 5).permute(3, 2, 1, 0)),
    "every other": lambda x: (x[::2, ::2], x[1::2, 1::2]),
    "ten dimensions": lambda x: (
        x.view(-1)[:1024].view([2] * 10),
        x.view(-1)[:1024].view([2] * 10).permute(*reversed(range(10))),
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_element_is_visited_once(layout):
    def accumulate(x, y):
        left, right = LAYOUTS[layout](x)[0], LAYOUTS[layout](y)[1]
        return right + left, left.add_(right), x

    torch.manual_seed(0)
    assert_matches_cpu(accumulate, torch.randn(210, 300), torch.randn(210, 300))
