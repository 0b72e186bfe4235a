# Fake quantization: dense floating tensors rounded to the values that an integer grid can hold.
schema_version: 1

ops:
  fake_quantize_per_tensor_affine_cachemask: {kernel: quantization.quantize, dtypes: [floating]}
  _fake_quantize_per_tensor_affine_cachemask_tensor_qparams:
    kernel: quantization.per_tensor_if_enabled
    dtypes: [floating]
  fake_quantize_per_channel_affine_cachemask: {kernel: quantization.per_channel, dtypes: [floating]}
  _fused_moving_avg_obs_fq_helper: {kernel: observer.observe_and_quantize, dtypes: [floating]}
  _fake_quantize_learnable_per_tensor_affine:
    kernel: quantization.learnable_per_tensor
    dtypes: [floating]
  _fake_quantize_learnable_per_tensor_affine_backward:
    kernel: quantization.learnable_per_tensor_backward
    dtypes: [floating]
  _fake_quantize_learnable_per_channel_affine:
    kernel: quantization.learnable_per_channel
    dtypes: [floating]
  _fake_quantize_learnable_per_channel_affine_backward:
    kernel: quantization.learnable_per_channel_backward
    dtypes: [floating]
