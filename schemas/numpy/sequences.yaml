# Embeddings, attention and recurrent cells.
schema_version: 1

vars:
  by_rows: &by_rows {dtypes: [floating], widen: false}

ops:
  embedding_dense_backward: {kernel: embedding.embedding_backward, <<: *by_rows}
  embedding_renorm_: {kernel: embedding.embedding_renorm, inplace_safe: true, <<: *by_rows}
  _embedding_bag: {kernel: embedding.embedding_bag, <<: *by_rows}
  _embedding_bag_forward_only: {kernel: embedding.embedding_bag, <<: *by_rows}
  _embedding_bag_backward: {kernel: embedding.embedding_bag_backward, <<: *by_rows}
  _embedding_bag_dense_backward: {kernel: embedding.embedding_bag_dense_backward, <<: *by_rows}
  _embedding_bag_per_sample_weights_backward:
    {kernel: embedding.per_sample_weights_backward, <<: *by_rows}

  _scaled_dot_product_flash_attention_for_cpu: {kernel: attention.flash, dtypes: [floating]}
  _scaled_dot_product_flash_attention_for_cpu_backward:
    kernel: attention.flash_backward
    dtypes: [floating]
  _scaled_dot_product_fused_attention_overrideable:
    kernel: attention.overrideable
    dtypes: [floating]
  _scaled_dot_product_fused_attention_overrideable_backward:
    kernel: attention.overrideable_backward
    dtypes: [floating]

  _transform_bias_rescale_qkv: {kernel: transformer.split_heads, dtypes: [floating]}
  _native_multi_head_attention: {kernel: transformer.multi_head_attention, dtypes: [floating]}
  _transformer_encoder_layer_fwd: {kernel: transformer.encoder_layer, dtypes: [floating]}
  # nn.TransformerEncoder calls this before it packs a padded batch into a strided nested tensor,
  # which the device does not support. False sends the encoder down its ordinary masked path.
  _nested_tensor_from_mask_left_aligned: {expr: "False"}
  _nested_tensor_from_mask: {kernel: transformer.refuse_nesting}

  _thnn_fused_lstm_cell: {kernel: recurrent.lstm_cell, dtypes: [floating]}
  _thnn_fused_lstm_cell_backward_impl: {kernel: recurrent.lstm_cell_backward}
  _thnn_fused_gru_cell: {kernel: recurrent.gru_cell, dtypes: [floating]}
  _thnn_fused_gru_cell_backward: {kernel: recurrent.gru_cell_backward, dtypes: [floating]}
