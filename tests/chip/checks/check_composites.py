"""Composites that write, draw, cast or give a shape by their data, when Slate fuses them."""

import pytest
import torch
from chip import DEVICE, module, same
from torch.nn import functional


def marks(compute):
    """The result of `compute`, and how many of its calls were fused."""
    with torch.profiler.profile() as profile:
        result = compute()
    return result, sum(event.name == "slate::mark" for event in profile.events())


def test_running_statistics_are_updated_once():
    norms = torch.nn.BatchNorm1d(2).to(DEVICE), torch.nn.BatchNorm1d(2)
    x = torch.arange(6.0).view(3, 2)
    for norm in norms:
        norm(x.to(norm.weight.device)).sum().backward()
        norm.eval()
    same(norms[0].running_mean, norms[1].running_mean)
    result, count = marks(lambda: norms[0](x.to(DEVICE)))
    same(result.detach(), norms[1](x).detach())
    assert count == 1


@pytest.mark.parametrize(
    ("p", "training", "fused"), [(0, True, 1), (0.5, False, 1), (0.5, True, 0)]
)
def test_only_a_call_that_draws_nothing_is_computed_again(p, training, fused):
    x = torch.ones(50, device=DEVICE, requires_grad=True)
    result, count = marks(lambda: functional.dropout(x, p, training))
    result.sum().backward()
    assert torch.equal(x.grad, result) and count == fused


def test_backward_casts_as_forward_did():
    def gradient(device):
        logits = torch.linspace(-1, 2, 8).view(2, 4).to(device, torch.bfloat16).requires_grad_()
        labels, weight = torch.tensor([0, 1]).to(device), torch.ones(4).to(device)
        with torch.autocast(device, torch.bfloat16), module.verify(save_to=None):
            loss = functional.cross_entropy(logits, labels, weight)
        loss.backward()
        return logits.grad

    same(gradient(DEVICE), gradient("cpu"))


def test_numbers_that_are_equal_keep_their_types():
    mask, ids = torch.tensor([True, False]), torch.tensor([5, 6])
    for number in (1, 1.0, True):
        same(torch.where(mask.to(DEVICE), ids.to(DEVICE), number), torch.where(mask, ids, number))


@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_result_of_another_shape_raises(is_compiled):
    flip = torch.compile(lambda x: x.fliplr(), backend=DEVICE, disable=not is_compiled)
    with pytest.raises(RuntimeError, match=r"gave torch.float32\[6\], where PyTorch gives"):
        flip(torch.ones(2, 3, device=DEVICE))


def test_a_shape_that_depends_on_the_data_is_compiled():
    mask = torch.tensor([True, False, True])
    find = torch.compile(lambda x: x.argwhere() + 1, backend=DEVICE, fullgraph=True)
    same(find(mask.to(DEVICE)), mask.argwhere() + 1)
