"""Losses, normalization and sequences."""

import torch
import torch.nn.functional as F

aten = torch.ops.aten
ALL = [True] * 3


def on(function, *arguments, **options):
    """A function of a device that calls `function`. A tuple stands for a tensor of that shape."""

    def made(value, device):
        value = torch.rand(value) if isinstance(value, tuple) else value
        return value.to(device, copy=True) if torch.is_tensor(value) else value

    return lambda device: function(
        *(made(value, device) for value in arguments),
        **{name: made(value, device) for name, value in options.items()},
    )


def ints(*shape, dtype=torch.int64):
    return torch.ones(shape, dtype=dtype)


def bools(*shape):
    return torch.zeros(shape, dtype=torch.bool)


START = torch.tensor([0])
STEPS, LENGTHS = torch.tensor([5, 4]), torch.tensor([2, 1])
CTC = ((5, 2, 3), ints(2, 2))
SCORES, CLASSES = (2, 3, 4, 5), ints(2, 4, 5)
X, CHANNELS = (2, 4, 3), (4,)
ATTENTION = (4, 2, (12, 4), (12,), (4, 4), (4,))
ENCODER = ((2, 3, 4), *ATTENTION, True, False, 1e-5, *[(4,)] * 4, (8, 4), (8,))
QUERY, KEY = (2, 4, 3, 6), (2, 2, 5, 6)
flash = aten._scaled_dot_product_flash_attention_for_cpu
flash_backward = aten._scaled_dot_product_flash_attention_for_cpu_backward
FLOAT8 = [torch.ones(2, 2).to(torch.float8_e4m3fn)] * 2
BY_TENSOR = F.ScalingType.TensorWise


def padded(values, offsets):
    return aten._jagged_to_padded_dense_forward(values, [offsets], [3])


def unpadded(dense, offsets):
    return aten._padded_dense_to_jagged_forward(dense, [offsets])


def observe(x, axis):
    switch, state = x.new_ones(1, dtype=torch.int64), [x.new_zeros(1) for _ in range(3)]
    zero_point = x.new_zeros(1, dtype=torch.int32)
    return aten._fused_moving_avg_obs_fq_helper(
        x, switch, switch, *state, zero_point, 0.1, 0, 255, axis
    )


CALLS = [
    on(padded, (3, 2), torch.tensor([0, 1, 3])),
    on(unpadded, (2, 3, 2), torch.tensor([0, 1, 3])),
    on(aten._convert_indices_from_coo_to_csr, ints(2), 3),
    on(aten._convert_indices_from_csr_to_coo, torch.tensor([0, 1, 3]), ints(3)),
    on(torch._scaled_mm, *FLOAT8, (1,), (1,), out_dtype=torch.float32),
    on(F.scaled_mm, *FLOAT8, (1,), BY_TENSOR, (1,), BY_TENSOR),
    on(observe, X, -1),
    on(aten._ctc_loss.Tensor, *CTC, STEPS, LENGTHS),
    on(aten._ctc_loss_backward.Tensor, (2,), *CTC, STEPS, LENGTHS, (2,), (2, 5, 5), 0),
    on(aten._masked_softmax, (2, 3), bools(2, 3), 1, 2),
    on(aten._masked_softmax_backward, (2, 3), (2, 3), bools(2, 3), 1),
    on(aten._weight_norm_interface, (2, 3), (2, 1)),
    on(aten._weight_norm_interface_backward, (2, 3), (2, 3), (2, 1), (2, 1), 0),
    on(aten._native_batch_norm_legit.no_stats, X, CHANNELS, CHANNELS, True, 0.1, 1e-5),
    on(aten.batch_norm_update_stats, X, CHANNELS, CHANNELS, 0.1),
    on(aten.batch_norm_stats, X, 1e-5),
    on(aten.batch_norm_gather_stats, X, (2, 4), (2, 4), CHANNELS, CHANNELS, 0.1, 1e-5, 6),
    on(aten.batch_norm_gather_stats_with_counts, X, (2, 4), (2, 4), None, None, 0.1, 1e-5, STEPS),
    on(aten.batch_norm_elemt, X, *[CHANNELS] * 4, 1e-5),
    on(aten.batch_norm_backward_reduce, X, X, *[CHANNELS] * 3, *ALL),
    on(aten.batch_norm_backward_elemt, X, X, *[CHANNELS] * 5, STEPS),
    on(aten.embedding_renorm_, (4, 3), ints(2), 1.0, 2.0),
    on(aten._embedding_bag, (4, 3), ints(5), START, False, 2),
    on(aten._embedding_bag_forward_only, (4, 3), ints(5), START, False, 2),
    on(aten._embedding_bag_dense_backward, (2, 3), ints(5), ints(5), STEPS, START, 4, 0, 0, None),
    on(aten._embedding_bag_per_sample_weights_backward, (2, 3), (6, 3), STEPS, START, ints(2), 0),
    on(aten._transform_bias_rescale_qkv, (2, 3, 12), (12,), 2),
    on(aten._native_multi_head_attention, *[(2, 3, 4)] * 3, *ATTENTION),
    on(aten._transformer_encoder_layer_fwd, *ENCODER, (4, 8), (4,)),
    on(aten._fused_sdp_choice, QUERY, KEY, KEY),
    on(aten._nested_tensor_from_mask_left_aligned, X, bools(2, 4)),
    on(flash, QUERY, KEY, KEY),
    on(flash_backward, QUERY, QUERY, KEY, KEY, QUERY, QUERY[:3], 0.0, False),
    on(aten._thnn_fused_lstm_cell, (2, 12), (2, 12), (2, 3), (12,), (12,)),
    on(aten._thnn_fused_lstm_cell_backward_impl, *[(2, 3)] * 4, (2, 12), True),
    on(aten._thnn_fused_gru_cell, (2, 9), (2, 9), (2, 3), (9,), (9,)),
    on(aten._thnn_fused_gru_cell_backward, (2, 3), (2, 15), True),
]

BAD_CALLS = [
    on(aten.mse_loss_backward, (), (3,), (2,), 1),
    on(aten.smooth_l1_loss_backward, (), ints(3), (3,), 1, 1.0),
    on(aten.huber_loss, (3,), (3,), 1, 0.0),
    on(aten.huber_loss_backward, (), (3,), torch.ones(3).double(), 1, 1.0),
    on(aten.binary_cross_entropy, (2, 3), (3, 2)),
    on(aten.binary_cross_entropy, (3,), (3,), (2, 3)),
    on(aten.binary_cross_entropy_backward, (2,), (3,), (3,), None, 0),
    on(aten.nll_loss_forward, (2, 3), ints(2), (2,), 1, -100),
    on(aten.nll_loss_backward, (), (2, 3), ints(2, dtype=torch.int32), None, 1, -100, ()),
    on(aten.nll_loss2d_forward, SCORES, ints(2, 5, 4), None, 1, -100),
    on(aten.nll_loss2d_forward, SCORES, CLASSES, (2,), 1, -100),
    on(aten.nll_loss2d_backward, (), SCORES, CLASSES, None, 0, -100, ()),
    on(aten.multi_margin_loss, (2, 3), ints(2), 3),
    on(aten.multi_margin_loss, (2, 3), ints(3)),
    on(aten.multi_margin_loss_backward, (), (2, 0), ints(2), 1, 1),
    on(aten.multilabel_margin_loss_forward, (2, 3), ints(2, 3, dtype=torch.int32), 1),
    on(aten.multilabel_margin_loss_backward, (), (2, 3), ints(2, 3), 1, (3,)),
    on(aten._ctc_loss, *CTC, [5, 6], [2, 1]),
    on(aten._ctc_loss.Tensor, *CTC, STEPS, LENGTHS, 3),
    on(aten._ctc_loss.Tensor, *CTC, STEPS.float(), LENGTHS),
    on(aten._ctc_loss.Tensor, *CTC, STEPS, LENGTHS[:1]),
    on(aten._cdist_forward, (2, 3), (2, 4), 2.0, None),
    on(aten._cdist_backward, (2, 2), (3, 2, 4), (2, 2, 4), 1.0, (2, 2)),
    on(aten._pdist_forward, (3,)),
    on(aten._pdist_backward, (3,), (3,), 2.0, (3,)),
    on(aten._safe_softmax, (3,), 1),
    on(aten._safe_softmax, ints(3), 0),
    on(aten._masked_softmax, (2, 3), (2, 3), 1, 2),
    on(aten._masked_softmax, (2, 2, 3, 3), bools(3, 3), 3, 1),
    on(aten._masked_softmax, (2, 2, 3, 3), bools(3, 3), 3, None),
    on(aten._masked_softmax_backward, (2, 3), (2, 3), bools(3), 1),
    on(aten.native_layer_norm, X, [4], None, None, 1e-5),
    on(aten.native_layer_norm, X, [3], torch.ones(3).half(), None, 1e-5),
    on(aten.native_layer_norm_backward, X, X, [3], (2, 4), (2, 4), (4,), (3,), ALL),
    on(aten.native_group_norm, X, None, None, 2, 4, 3, 3, 1e-5),
    on(aten.native_group_norm, X, (3,), None, 2, 4, 3, 2, 1e-5),
    on(aten.native_group_norm_backward, X, X, (2, 3), (2, 2), CHANNELS, 2, 4, 3, 2, ALL),
    on(aten._weight_norm_interface, X, (1, 4, 1), 1),
    on(aten._weight_norm_interface_backward, X, X, (1, 4, 1), (1, 4, 1), 1),
    on(aten.native_batch_norm, (3,), None, None, None, None, True, 0.1, 1e-5),
    on(aten.native_batch_norm, X, None, None, CHANNELS, None, True, 0.1, 1e-5),
    on(aten._native_batch_norm_legit.no_stats, (0, 4), None, None, True, 0.1, 1e-5),
    on(aten.batch_norm_update_stats, X, torch.ones(4).double(), None, 0.1),
    on(F.embedding, ints(2), (4,)),
    on(aten.embedding_dense_backward, (2, 3), ints(4), 5, -1, False),
    on(aten.embedding_dense_backward, (4, 3), (4,), 5, -1, False),
    on(aten.embedding_renorm_, (3,), ints(1), 1.0, 2.0),
    on(aten._embedding_bag, (4, 3), ints(5), START, False, 5),
    on(aten._embedding_bag, (4, 3), ints(5), START, False, 1, False, (5,)),
    on(aten._embedding_bag_backward, (1, 3), (5,), START, ints(5), START, START, 4, 0, 0, 0, None),
    on(aten._embedding_bag_per_sample_weights_backward, (2, 3), (6, 3), STEPS, START, ints(2), 1),
    on(aten._transform_bias_rescale_qkv, (2, 3, 12), (12,), 3),
    on(aten._native_multi_head_attention, (2, 3, 4), (2, 5, 4), (2, 5, 4), *ATTENTION),
    on(aten._transformer_encoder_layer_fwd, *ENCODER, (4, 7), (4,)),
    on(padded, (3, 2), ints(2, 2)),
    on(unpadded, (2,), ints(2)),
    on(torch._scaled_mm, *FLOAT8, (3,), (1,)),
    on(F.scaled_mm, *FLOAT8, (1,), BY_TENSOR, (1,), BY_TENSOR, bias=(3,)),
    on(observe, X, 3),
    on(flash, QUERY, KEY, KEY, 0.5),
    on(flash, QUERY, KEY, KEY, attn_mask=(3, 4)),
    on(flash_backward, QUERY, QUERY, KEY, KEY, QUERY, QUERY[:3], 0.0, False, attn_mask=(3, 4)),
]

NEEDS_VALUES = {}

NO_RESULT_TO_SPOIL = {
    "_nested_tensor_from_mask": "its kernel only raises, as the device has no nested tensors",
}
