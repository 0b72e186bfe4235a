# Softmax, and the layers that PyTorch fuses. scaled_dot_product_attention is PyTorch's composite.
schema_version: 1

vars:
  packed: &packed {dtypes: [floating], contiguous: true}

ops:
  _softmax: {launcher: {function: softmax.softmax, <<: *packed}}
  _softmax_backward_data: {launcher: {function: softmax.softmax_backward, <<: *packed}}
  _log_softmax: {launcher: {function: softmax.log_softmax, <<: *packed}}
  _log_softmax_backward_data: {launcher: {function: softmax.log_softmax_backward, <<: *packed}}
  _safe_softmax: {launcher: {function: softmax.safe_softmax, contiguous: true}}
  _masked_softmax: {launcher: {function: softmax.masked_softmax, <<: *packed}}
  _masked_softmax_backward: {launcher: {function: softmax.masked_softmax_backward, <<: *packed}}

  _transform_bias_rescale_qkv: {launcher: {function: transformer.split_heads, dtypes: [floating]}}
  _native_multi_head_attention:
    launcher: {function: transformer.multi_head_attention, dtypes: [floating]}
  _transformer_encoder_layer_fwd:
    launcher: {function: transformer.encoder_layer, dtypes: [floating]}
  # nn.TransformerEncoder calls this before it packs a padded batch into a strided nested tensor,
  # which the device does not support. False sends the encoder down its ordinary masked path.
  _nested_tensor_from_mask_left_aligned: {dispatch: {PrivateUse1: "False"}}

  _thnn_fused_lstm_cell: {launcher: {function: recurrent.lstm_cell, <<: *packed}}
  _thnn_fused_lstm_cell_backward_impl: {launcher: {function: recurrent.lstm_cell_backward, <<: *packed}}
  _thnn_fused_gru_cell: {launcher: {function: recurrent.gru_cell, <<: *packed}}
  _thnn_fused_gru_cell_backward: {launcher: {function: recurrent.gru_cell_backward, <<: *packed}}
