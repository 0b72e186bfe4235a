# Embeddings, attention and recurrent cells. These are common in models, so none uses PyTorch's
# Python meta functions, which are slow to load.
ops:
  embedding: {meta: sequences.embedding}
  embedding_dense_backward: {meta: sequences.embedding_backward}
  embedding_renorm_: {check: sequences.check_embedding_renorm, meta: none}
  _embedding_bag: {same_dtype: [weight, per_sample_weights], meta: sequences.embedding_bag}
  _embedding_bag_forward_only:
    same_dtype: [weight, per_sample_weights]
    meta: sequences.embedding_bag
  _embedding_bag_backward:
    prologue: sequences.sparse_bag_gradient
    check: sequences.check_embedding_bag_backward
    meta: none
    output: &weight_gradient {shape: [num_weights, "grad.shape[1]"], dtype: grad}
  _embedding_bag_dense_backward:
    check: sequences.check_embedding_bag_backward
    meta: none
    output: *weight_gradient
  _embedding_bag_per_sample_weights_backward: {meta: sequences.per_sample_weights_backward}

  _transform_bias_rescale_qkv: {same_dtype: [qkv, qkv_bias], meta: sequences.split_heads}
  _native_multi_head_attention:
    same_dtype: [query, key, value, qkv_weight, qkv_bias, proj_weight, proj_bias]
    meta: sequences.multi_head_attention
  _transformer_encoder_layer_fwd:
    same_dtype: [src, qkv_weight, proj_weight, ffn_weight_1, ffn_weight_2]
    meta: sequences.encoder_layer

  # The fused attention operators accept every input that scaled_dot_product_attention accepts,
  # which is more than the CPU's kernel does. Their results have the strides that FakeTensor
  # predicts.
  _scaled_dot_product_flash_attention_for_cpu:
    same_dtype: [query, key, value]
    meta: attention.flash
    output:
      - &in_query_order
        memory_format: >-
          query[..., :1].expand(*query.shape[:3], value.shape[-1])
          if query.dim() == 4 and query.stride(3) == 1 else None
      - memory_format: >-
          query.new_empty(query.transpose(1, 2).shape[:3]).mT if query.dim() == 4 else None
  _scaled_dot_product_flash_attention_for_cpu_backward:
    same_dtype: [grad_out, query, key, value]
    meta: attention.flash_backward
    output:
      - memory_format: query.transpose(1, 2).contiguous().transpose(1, 2) if query.dim() == 4 else None
      - memory_format: key.transpose(1, 2).contiguous().transpose(1, 2) if key.dim() == 4 else None
      - memory_format: value.transpose(1, 2).contiguous().transpose(1, 2) if value.dim() == 4 else None
  _scaled_dot_product_fused_attention_overrideable:
    same_dtype: [query, key, value]
    meta: attention.overrideable
    output: [*in_query_order, {}, {}, {}, {}, {}, {}, {}, {}]
  _scaled_dot_product_fused_attention_overrideable_backward:
    same_dtype: [grad_out, query, key, value]
    meta: attention.overrideable_backward
    output: [{like: query}, {like: key}, {like: value}, {like: attn_bias}]

  # These return a Python number or a nested tensor, so there is no shape to state.
  _fused_sdp_choice: {meta: none}
  _nested_tensor_from_mask_left_aligned: {meta: none}
  _nested_tensor_from_mask: {meta: none}

  # Recurrent layers call the fused cells on every accelerator, and the CPU has no kernels for them.
  _thnn_fused_lstm_cell:
    same_dtype: [input_gates, hidden_gates, cx, input_bias, hidden_bias]
    meta: sequences.lstm_cell
    composite: recurrent_cells.lstm_cell
  _thnn_fused_lstm_cell_backward_impl:
    meta: sequences.lstm_cell_backward
    composite: recurrent_cells.lstm_cell_backward
  _thnn_fused_gru_cell:
    same_dtype: [input_gates, hidden_gates, hx, input_bias, hidden_bias]
    meta: sequences.gru_cell
    composite: recurrent_cells.gru_cell
  _thnn_fused_gru_cell_backward:
    meta: sequences.gru_cell_backward
    composite: recurrent_cells.gru_cell_backward
