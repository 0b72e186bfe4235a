"""Elements that lie more than 2**31 from the start of their tensor."""

import pytest
import torch
from parity import DEVICE, nothing_staged
from torch.testing import assert_close

# With this row stride, the third row starts past 2**31. Only a few pages are ever touched.
ROW = 2**30 + 64

CALLS = {
    "copy": lambda x: x.contiguous(),
    "cast": lambda x: x.float(),
    "pointwise": lambda x: x + x,
    "in place": lambda x: x.mul_(3).clone(),
    "fill": lambda x: x.masked_fill_(x > 5, 1).clone(),
    "sum": lambda x: x.sum(0),
    "argmax": lambda x: x.argmax(0),
    "cumsum": lambda x: x.cumsum(0),
    "sort": lambda x: x.sort(0, descending=True).values,
    "index": lambda x: x[torch.tensor([2, 0])],
    "index_put": lambda x: x.index_put_((torch.tensor([2]),), x[0].clone()).clone(),
    "gather": lambda x: x.gather(0, (x % 3).long()),
    "scatter": lambda x: x.scatter_add_(0, (x % 3).long(), x.clone()).clone(),
    "cat": lambda x: torch.cat([x, x], 1),
    "triu": lambda x: x.triu(),
    "mm": lambda x: x.T @ x,
}


@pytest.fixture(scope="module")
def memory():
    return torch.empty(2 * ROW + 8, dtype=torch.uint8, device=DEVICE)


@pytest.mark.parametrize("call", CALLS)
def test_rows_that_lie_far_apart(memory, call):
    values = torch.arange(12, dtype=torch.uint8).view(3, 4)
    far = memory.as_strided((3, 4), (ROW, 1), 3)
    with nothing_staged():
        actual = CALLS[call](far.copy_(values.to(DEVICE))).cpu()
    assert_close(actual, CALLS[call](values))


def test_more_elements_than_an_int32_counts(memory):
    with nothing_staged():
        memory.fill_(1)
        memory[-2] = 7
        assert memory.argmax().item() == len(memory) - 2
        assert memory.add_(1)[-3:].tolist() == [2, 8, 2]
