"""Convolution, pooling and resampling."""

import torch
import torch.nn.functional as F

aten = torch.ops.aten
ONE, ONES2, ONES3, ZEROS2, ZEROS3 = [1], [1, 1], [1, 1, 1], [0, 0], [0, 0, 0]
TWOS2, TWOS3 = [2, 2], [2, 2, 2]


def ones(device, *shape):
    return torch.ones(shape, device=device)


def indices(device, *shape, dtype=torch.int64):
    return torch.zeros(shape, dtype=dtype, device=device)


def image(device):
    return ones(device, 2, 3, 4, 4)


def volume(device):
    return ones(device, 2, 3, 4, 4, 4)


def filters(device, rank):
    return ones(device, 3, 3, *[2] * rank)


def differentiate(function, x):
    function(x.requires_grad_()).sum().backward()


def conv2d_backward(grad, mask=(True, True, True)):
    x, weight = image(grad.device), filters(grad.device, 2)
    return aten._slow_conv2d_backward(grad, x, weight, TWOS2, ONES2, ZEROS2, mask)


def max_pool_backward(operator, grad, x, where):
    rank = x.dim() - 2
    return operator(grad, x, [2] * rank, [2] * rank, [0] * rank, [1] * rank, False, where)


def avg_pool_backward(operator, grad, x):
    rank = x.dim() - 2
    return operator(grad, x, [2] * rank, [2] * rank, [0] * rank, False, True, None)


CALLS = [
    lambda d: aten._slow_conv2d_forward(image(d), filters(d, 2), TWOS2, None, ONES2, ZEROS2),
    lambda d: conv2d_backward(ones(d, 2, 3, 3, 3)),
    lambda d: conv2d_backward(ones(d, 2, 3, 3, 3), mask=(True, False, False)),
    lambda d: aten.slow_conv3d_forward(volume(d), filters(d, 3), TWOS3, None, ONES3, ZEROS3),
    lambda d: aten.slow_conv_dilated2d(image(d), filters(d, 2), TWOS2),
    lambda d: aten.slow_conv_dilated2d(image(d)[0], filters(d, 2), TWOS2),
    lambda d: aten.slow_conv_dilated2d(image(d), filters(d, 2)[:0], TWOS2),
    lambda d: aten.slow_conv_dilated3d(volume(d), filters(d, 3), TWOS3),
    lambda d: aten.slow_conv_dilated3d(volume(d), filters(d, 3)[:0], TWOS3),
    lambda d: aten.slow_conv_transpose2d(image(d), filters(d, 2), TWOS2),
    lambda d: aten.slow_conv_transpose3d(volume(d), filters(d, 3), TWOS3),
    lambda d: aten.slow_conv_transpose3d(volume(d)[0], filters(d, 3), TWOS3),
    lambda d: aten.col2im(ones(d, 2, 12, 9), [4, 4], TWOS2, ONES2, ZEROS2, ONES2),
    lambda d: aten.adaptive_avg_pool2d(image(d), TWOS2, out=ones(d, 0)),
    lambda d: aten.adaptive_avg_pool3d(volume(d), TWOS3, out=ones(d, 0)),
    lambda d: aten.adaptive_avg_pool3d_backward(volume(d), volume(d), grad_input=ones(d, 0)),
    *(
        lambda d, mode=mode, shape=shape: differentiate(
            lambda x: F.pad(x, [1, 2] * (len(shape) - 2), mode), ones(d, *shape)
        )
        for mode in ("reflect", "replicate")
        for shape in ([2, 3, 4], [2, 3, 4, 4], [2, 3, 4, 4, 4])
    ),
    *(
        lambda d, mode=mode: differentiate(
            lambda x: F.interpolate(x, (3, 5), mode=mode, antialias=True), image(d)
        )
        for mode in ("bilinear", "bicubic", "lanczos")
    ),
]

BAD_CALLS = [
    lambda d: F.conv_transpose2d(image(d), filters(d, 2), output_padding=1),
    lambda d: F.conv_transpose2d(image(d), filters(d, 2), padding=3),
    lambda d: F.conv_transpose2d(image(d), ones(d, 3, 0, 2, 2)),
    lambda d: aten._slow_conv2d_forward(image(d)[0], filters(d, 2), TWOS2, None, ONES2, ZEROS2),
    lambda d: aten._slow_conv2d_forward(image(d), ones(d, 3, 2, 2, 2), TWOS2, None, ONES2, ZEROS2),
    lambda d: conv2d_backward(ones(d, 2, 3, 4, 3)),
    lambda d: aten.slow_conv3d_forward(volume(d), filters(d, 3), TWOS3, ones(d, 2), ONES3, ZEROS3),
    lambda d: aten.slow_conv_dilated2d(image(d), filters(d, 2), [3, 3]),
    lambda d: aten.slow_conv_dilated3d(volume(d), filters(d, 3), TWOS3, None, ZEROS3),
    lambda d: aten.slow_conv_transpose2d(image(d), ones(d, 2, 3, 2, 2), TWOS2),
    lambda d: aten.slow_conv_transpose3d(volume(d)[:0], filters(d, 3), TWOS3),
    lambda d: F.unfold(image(d), 5),
    lambda d: F.unfold(image(d), 2, dilation=0),
    lambda d: F.unfold(image(d)[:, :0], 2),
    lambda d: aten.im2col(image(d), ONE, ONES2, ZEROS2, ONES2),
    lambda d: F.fold(ones(d, 2, 13, 9), 4, 2),
    lambda d: F.fold(ones(d, 2, 12, 8), 4, 2),
    lambda d: avg_pool_backward(aten.avg_pool2d_backward, ones(d, 2, 4, 2, 2), image(d)),
    lambda d: avg_pool_backward(aten.avg_pool3d_backward, ones(d, 2, 4, 2, 2, 2), volume(d)),
    lambda d: aten._adaptive_avg_pool2d(image(d)[..., :0], TWOS2),
    lambda d: aten._adaptive_avg_pool2d(image(d), TWOS3),
    lambda d: aten._adaptive_avg_pool3d(volume(d), [2, -1, 2]),
    lambda d: aten._adaptive_avg_pool2d_backward(image(d)[..., :0], image(d)),
    lambda d: aten._adaptive_avg_pool3d_backward(volume(d)[..., :0], volume(d)),
    lambda d: F.max_pool3d(volume(d), 2, padding=2),
    lambda d: F.max_pool3d(volume(d), 5),
    lambda d: F.max_pool3d(volume(d), TWOS2),
    lambda d: max_pool_backward(
        aten.max_pool2d_with_indices_backward,
        *(ones(d, 2, 3, 2, 2), image(d), indices(d, 2, 3, 2, 2, dtype=torch.int32)),
    ),
    lambda d: max_pool_backward(
        aten.max_pool3d_with_indices_backward,
        *(ones(d, 2, 3, 2, 2, 2), volume(d), indices(d, 2, 4, 2, 2, 2)),
    ),
    lambda d: aten.adaptive_max_pool2d_backward(image(d), image(d), image(d)),
    lambda d: aten.adaptive_max_pool3d_backward(volume(d), volume(d), volume(d)),
    lambda d: aten.fractional_max_pool2d(image(d), TWOS2, TWOS2, ones(d, 1, 3, 2)),
    lambda d: aten.fractional_max_pool3d(volume(d), TWOS3, TWOS3, ones(d, 2, 3, 2)),
    lambda d: aten.fractional_max_pool3d_backward(
        volume(d), volume(d), TWOS3, TWOS3, indices(d, 2, 3, 4, 4, 4)
    ),
    lambda d: aten.max_unpool2d(image(d), image(d), [8, 8]),
    lambda d: aten.max_unpool2d(image(d), indices(d, 2, 3, 4, 3), [8, 8]),
    lambda d: aten.max_unpool3d(volume(d), indices(d, 2, 3, 4, 4, 4), [8, 8, 8], ZEROS3, ZEROS3),
    lambda d: F.pad(image(d), [1, 1, 4, 1], "reflect"),
    lambda d: F.pad(image(d), [-3, -3, 0, 0], "reflect"),
    lambda d: aten.reflection_pad1d_backward(ones(d, 2, 3, 6).double(), ones(d, 2, 3, 4), ONES2),
    lambda d: aten.reflection_pad2d_backward(image(d), image(d), [1] * 4),
    lambda d: aten.replication_pad2d_backward(image(d), image(d), [1] * 4),
    lambda d: aten.replication_pad3d_backward(volume(d), volume(d), [0] * 4),
    lambda d: aten.replication_pad3d_backward(volume(d), volume(d), [1] * 6),
    lambda d: F.pixel_shuffle(image(d), 2),
    lambda d: F.pixel_shuffle(image(d), 0),
    lambda d: F.pixel_unshuffle(image(d), 3),
    lambda d: F.pixel_unshuffle(ones(d, 4, 4), 2),
    lambda d: F.channel_shuffle(image(d), 2),
    lambda d: F.channel_shuffle(ones(d, 4, 4), 2),
    lambda d: aten.grid_sampler_2d(image(d), ones(d, 2, 4, 4, 3), 0, 0, False),
    lambda d: aten.grid_sampler_2d(volume(d), ones(d, 2, 4, 4, 4, 3), 0, 0, False),
    lambda d: aten.grid_sampler_3d(volume(d), ones(d, 2, 4, 4, 4, 3), 2, 0, False),
    lambda d: aten.grid_sampler_2d_backward(
        image(d), image(d), ones(d, 1, 4, 4, 2), 0, 0, False, [True, True]
    ),
    lambda d: aten.grid_sampler_3d_backward(
        volume(d), volume(d), ones(d, 2, 4, 4, 4, 2), 0, 0, False, [True, True]
    ),
]

NEEDS_VALUES = {}
