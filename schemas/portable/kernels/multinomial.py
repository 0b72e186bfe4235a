"""Drawing categories by their weights."""

import torch
from torch import Generator, Tensor

from ...launching import RUN, Fault, Kernel, draw_seed, real_dtype
from ._geometry import ceil_div

_SCORES = Kernel("multinomial.scores")
_GROUP_SUMS = Kernel("multinomial.group_sums")
_CHOOSE = Kernel("multinomial.choose")

_BAD_WEIGHTS = Fault(
    RuntimeError,
    "probability tensor contains either `inf`, `nan` or element < 0, "
    "or a distribution whose sum of probabilities <= 0",
)
_GROUP = 64


def multinomial(
    weights: Tensor, count: int, replacement: bool, generator: Generator | None, *, out: Tensor
) -> None:
    width = weights.size(-1)
    if not width:
        raise RuntimeError("invalid multinomial distribution (sum of probabilities <= 0)")
    rows, seed = weights.numel() // width, draw_seed(generator)
    race = count > 1 and not replacement
    scores = torch.empty_like(weights, dtype=real_dtype(weights.dtype))
    _SCORES(
        rows * ceil_div(width, RUN),
        scores,
        weights,
        weights.amax(-1),
        width,
        seed,
        _BAD_WEIGHTS,
        RACE=race,
    )
    if race:
        out.copy_(scores.topk(count).indices)
        return

    # A running total in float32 would lose small weights. So the weights are summed into a tree
    # with _GROUP children for each node, and a sample descends it with a new draw at each level.
    levels = [scores]
    while width > _GROUP:
        sums = scores.new_empty((rows, ceil_div(width, _GROUP)))
        _GROUP_SUMS(sums.numel(), sums, levels[-1], width, _GROUP)
        levels.append(sums)
        width = sums.size(1)
    for level, groups in enumerate(reversed(levels)):
        _CHOOSE(out.numel(), out, groups, groups.size(-1), _GROUP, count, seed, level)
