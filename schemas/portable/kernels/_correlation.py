"""Convolution and its adjoints, as matrix products with the unfolded image.

The *image* is the tensor that the windows slide over, and the *response* has one element for each
window. In a convolution they are the input and the result, and in a transposed convolution the
result and the input. The unfolded image is larger than the image by the size of the filter, so it
is made for one block of windows at a time.
"""

import math

import torch
from torch import Tensor

from ...launching import RUN
from ._products import multiply
from ._unfolding import Windows, as_volumes

_SCRATCH_ELEMENTS = 1 << 20
# A matrix product with fewer columns is slow, so a block has at least this many windows, even if
# that exceeds _SCRATCH_ELEMENTS.
_FEWEST_WINDOWS = 128
# The depthwise kernel adds its taps one by one. A larger filter goes to the matrix product, whose
# sums are more accurate.
_MOST_TAPS_IN_TURN = 4096
# On a shorter row, the overhead of the loop outweighs its work.
_SHORTEST_ROW = min(RUN, 64)


def correlate(
    out: Tensor, x: Tensor, weight: Tensor, bias: Tensor | None, windows: Windows, groups: int
) -> None:
    out, x = as_volumes(out), as_volumes(x)
    if not (x.numel() and weight.numel() and out.numel()):
        _start_from(out, bias)
        return
    if _is_depthwise(weight, groups) and math.prod(windows.taps) <= _MOST_TAPS_IN_TURN:
        _correlate_channels(out, x, weight, bias, windows)
        return
    filters = _filters(weight, groups)
    bias = None if bias is None else bias.view(groups, -1, 1)
    for part, image, response in windows.blocks(x, out, _block_length(filters)):
        columns = _unfolded(image, response, part, groups)
        if len(response) == 1:
            multiply(response.view(*filters.shape[:2], -1), filters, columns, bias)
        else:
            by_channel = response.transpose(0, 1)
            product = out.new_empty(by_channel.shape)
            multiply(product.view(*filters.shape[:2], -1), filters, columns, bias)
            by_channel.copy_(product)


def spread(
    out: Tensor, x: Tensor, weight: Tensor, bias: Tensor | None, windows: Windows, groups: int
) -> None:
    """The adjoint of `correlate`: each element of `x` adds a scaled filter to the result."""
    out, x = as_volumes(out), as_volumes(x)
    is_empty = not (x.numel() and weight.numel() and out.numel())
    if _is_depthwise(weight, groups) and windows.stride == (1, 1, 1) and not is_empty:
        _correlate_channels(out, x, weight.flatten(1).flip(1), bias, windows.mirrored())
        return
    _start_from(out, bias)
    if is_empty:
        return
    if _is_depthwise(weight, groups):
        windows.spread(out, x, weight)
        return
    filters = _filters(weight, groups)
    for part, image, response in windows.blocks(out, x, _block_length(filters)):
        matrices, columns = _scratch(image, response, part, groups)
        multiply(matrices, filters.mT, _matrices(response, groups))
        part.fold(image, columns)


def weight_gradient(out: Tensor, x: Tensor, grad: Tensor, windows: Windows, groups: int) -> None:
    if not (x.numel() and grad.numel()):
        out.zero_()
        return
    filters, so_far = _filters(out, groups), None
    blocks = windows.blocks(as_volumes(x), as_volumes(grad), _block_length(filters))
    for part, image, response in blocks:
        columns = _unfolded(image, response, part, groups)
        multiply(filters, _matrices(response, groups), columns.mT, so_far)
        so_far = filters


def _correlate_channels(
    out: Tensor, x: Tensor, weight: Tensor, bias: Tensor | None, windows: Windows
) -> None:
    """Depthwise convolution: one filter for each channel."""
    (height, width), (_, top, left) = out.shape[3:], windows.origin
    _, bottom, right = windows.reach(out.shape[2:])
    padding = (-left, right - x.shape[4], -top, bottom - x.shape[3])
    is_narrow = height > 1 and width < _SHORTEST_ROW and right - left <= 2 * width
    if not is_narrow or windows.stride[1:] != (1, 1) or min(padding) < 0:
        _start_from(out, bias)
        windows.correlate(out, x, weight)
        return
    # The rows are short, so each padded plane is treated as one long row. The windows that wrap
    # around the plane's edge are computed too, and then dropped.
    padded = torch.constant_pad_nd(x, padding).contiguous()
    wide = out.new_empty((*out.shape[:4], right - left))
    _start_from(wide, bias)
    dropped = right - left - width
    rows = (bottom - top - height + 1, height * (right - left))
    image = padded.as_strided((*x.shape[:3], *rows), padded.stride())
    response = wide.as_strided((*out.shape[:3], 1, rows[1] - dropped), wide.stride())
    windows._replace(origin=(windows.origin[0], 0, 0)).correlate(response, image, weight)
    out.copy_(wide[..., :width])


def _is_depthwise(weight: Tensor, groups: int) -> bool:
    return weight.shape[:2] == (groups, 1) and weight.dtype.is_floating_point


def _start_from(out: Tensor, bias: Tensor | None) -> None:
    if bias is None:
        out.zero_()
    else:
        out.copy_(bias.view(-1, 1, 1, 1))


def _filters(weight: Tensor, groups: int) -> Tensor:
    """A matrix for each group, with a row for each filter."""
    return weight.view(groups, len(weight) // groups, -1)


def _block_length(filters: Tensor) -> int:
    groups, rows, columns = filters.shape
    return max(_SCRATCH_ELEMENTS // (groups * (rows + columns)), _FEWEST_WINDOWS)


def _matrices(x: Tensor, groups: int) -> Tensor:
    """A matrix for each group, with a row for each channel. It is a view if there is one sample."""
    return x.transpose(0, 1).reshape(groups, x.shape[1] // groups, -1)


def _scratch(
    image: Tensor, response: Tensor, windows: Windows, groups: int
) -> tuple[Tensor, Tensor]:
    """Memory for the unfolded image, viewed as a matrix for each group and for `Windows.unfold`."""
    shape = (len(response), *response.shape[2:])
    scratch = image.new_empty((image.shape[1], math.prod(windows.taps), *shape))
    return scratch.view(groups, -1, math.prod(shape)), scratch.permute(2, 0, 3, 4, 5, 1)


def _unfolded(image: Tensor, response: Tensor, windows: Windows, groups: int) -> Tensor:
    """A matrix for each group, with a column for each window."""
    is_identity = windows.taps == windows.stride == (1, 1, 1) and not any(windows.origin)
    if is_identity and image.shape[2:] == response.shape[2:]:
        return _matrices(image, groups)
    matrices, columns = _scratch(image, response, windows, groups)
    windows.unfold(columns, image)
    return matrices
