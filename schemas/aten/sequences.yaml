# Embeddings, attention and recurrent cells.
ops:
  embedding: {meta: sequences.embedding}
  embedding_dense_backward:
    output: {shape: "(num_weights, grad_output.shape[-1])", dtype: grad_output}
    meta: none
  embedding_renorm_: {meta: none}
  _embedding_bag: {same_dtype: [weight, per_sample_weights], meta: none}
  _embedding_bag_forward_only: {same_dtype: [weight, per_sample_weights], meta: none}
  _embedding_bag_backward: {meta: none}
  _embedding_bag_dense_backward: {meta: none}
  _embedding_bag_per_sample_weights_backward: {meta: none}
  _transform_bias_rescale_qkv: {same_dtype: [qkv, qkv_bias], meta: none}
  _native_multi_head_attention:
    same_dtype: [query, key, value, qkv_weight, qkv_bias, proj_weight, proj_bias]
    meta: none
  _transformer_encoder_layer_fwd:
    same_dtype: [src, qkv_weight, proj_weight, ffn_weight_1, ffn_weight_2]
    meta: none
  _scaled_dot_product_flash_attention_for_cpu:
    same_dtype: [query, key, value]
    output:
      - {like: query}
      - {dtype: "torch.promote_types(query.dtype, torch.float32)"}
    meta: none
  _scaled_dot_product_flash_attention_for_cpu_backward: {meta: none}
  _fused_sdp_choice: {meta: none}
  _nested_tensor_from_mask_left_aligned: {meta: none}
  _nested_tensor_from_mask: {meta: none}
  # Recurrent layers call the fused cells on every accelerator, and the CPU has no kernels for them.
  _thnn_fused_lstm_cell:
    same_dtype: [input_gates, hidden_gates, cx, input_bias, hidden_bias]
    composite: recurrent_cells.lstm_cell
    meta: none
  _thnn_fused_lstm_cell_backward_impl: {composite: recurrent_cells.lstm_cell_backward, meta: none}
  _thnn_fused_gru_cell:
    same_dtype: [input_gates, hidden_gates, hx, input_bias, hidden_bias]
    composite: recurrent_cells.gru_cell
    meta: none
  _thnn_fused_gru_cell_backward: {composite: recurrent_cells.gru_cell_backward, meta: none}
