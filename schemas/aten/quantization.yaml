# Fake quantization: dense floating tensors rounded to the values that an integer grid can hold.
#
# PyTorch has no meta functions for most of these, and those that it has check little.
ops:
  fake_quantize_per_tensor_affine_cachemask:
    check: quantization.check_per_tensor
    meta: none
    output: &with_mask [{like: self}, {like: self, dtype: bool}]
  _fake_quantize_per_tensor_affine_cachemask_tensor_qparams:
    check: quantization.check_per_tensor_if_enabled
    meta: none
    output: *with_mask
  fake_quantize_per_channel_affine_cachemask:
    check: quantization.check_per_channel
    meta: none
    output: *with_mask
  _fused_moving_avg_obs_fq_helper:
    prologue: quantization.size_observer_state
    check: quantization.check_observer
    meta: none
    output: *with_mask

  _fake_quantize_learnable_per_tensor_affine:
    check: quantization.check_learnable_per_tensor
    meta: none
    output: {like: self}
  _fake_quantize_learnable_per_tensor_affine_backward:
    check: quantization.check_per_tensor_backward
    meta: none
    output:
      - {like: self, dtype: &widened 'torch.promote_types(self.dtype, torch.float32)'}
      - {shape: [1], dtype: *widened}
      - {shape: [1], dtype: *widened}
  _fake_quantize_learnable_per_channel_affine:
    check: quantization.check_learnable_per_channel
    meta: none
    output: {like: self}
  _fake_quantize_learnable_per_channel_affine_backward:
    check: quantization.check_per_channel_backward
    meta: none
    output:
      - {like: self, dtype: *widened}
      - {like: scale, dtype: *widened}
      - {like: zero_point, dtype: *widened}
