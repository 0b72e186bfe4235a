# Fake quantization: dense floating tensors rounded to the values that an integer grid can hold.
ops:
  fake_quantize_per_tensor_affine_cachemask:
    output: [{like: self}, {like: self, dtype: bool}]
    meta: none
  _fake_quantize_per_tensor_affine_cachemask_tensor_qparams:
    output: [{like: self}, {like: self, dtype: bool}]
    meta: none
  fake_quantize_per_channel_affine_cachemask:
    output: [{like: self}, {like: self, dtype: bool}]
    meta: none
  _fake_quantize_learnable_per_tensor_affine: {output: {like: self}, meta: none}
  _fake_quantize_learnable_per_tensor_affine_backward: {meta: none}
  _fake_quantize_learnable_per_channel_affine: {output: {like: self}, meta: none}
  _fake_quantize_learnable_per_channel_affine_backward: {meta: none}
