# Normalisation. The batch and group norms take contiguous and channels-last input without a copy.
schema_version: 1

vars:
  packed: &packed {dtypes: [floating], contiguous: true}
  strided: &strided {dtypes: [floating]}

ops:
  native_layer_norm: {launcher: {function: normalization.layer_norm, <<: *packed}}
  native_layer_norm_backward: {launcher: {function: normalization.layer_norm_backward, <<: *packed}}
  _fused_rms_norm: {launcher: {function: normalization.rms_norm, <<: *packed}}
  _fused_rms_norm_backward: {launcher: {function: normalization.rms_norm_backward, <<: *packed}}
  _weight_norm_interface: {launcher: {function: normalization.weight_norm, <<: *packed}}
  _weight_norm_interface_backward:
    launcher: {function: normalization.weight_norm_backward, <<: *packed}
  native_group_norm: {launcher: {function: normalization.group_norm, <<: *strided}}
  native_group_norm_backward: {launcher: {function: normalization.group_norm_backward, <<: *strided}}

  native_batch_norm: {launcher: {function: batch_norm.batch_norm, <<: *strided}}
  _native_batch_norm_legit: {launcher: {function: batch_norm.batch_norm, <<: *strided}}
  _native_batch_norm_legit.no_stats:
    launcher: {function: batch_norm.batch_norm_no_stats, <<: *strided}
  _batch_norm_with_update: {launcher: {function: batch_norm.batch_norm_with_update, <<: *strided}}
  native_batch_norm_backward: {launcher: {function: batch_norm.batch_norm_backward, <<: *strided}}
  batch_norm_backward: {launcher: {function: batch_norm.batch_norm_backward, <<: *strided}}
  batch_norm_update_stats: {launcher: {function: batch_norm.update_stats, <<: *strided}}

  # The steps of nn.SyncBatchNorm.
  batch_norm_stats: {launcher: {function: batch_norm.stats, <<: *strided}}
  batch_norm_gather_stats: {launcher: {function: batch_norm.gather_stats, <<: *strided}}
  batch_norm_gather_stats_with_counts: {launcher: {function: batch_norm.gather_stats, <<: *strided}}
  batch_norm_elemt: {launcher: {function: batch_norm.elementwise, <<: *strided}}
  batch_norm_backward_reduce: {launcher: {function: batch_norm.backward_reduce, <<: *strided}}
  batch_norm_backward_elemt: {launcher: {function: batch_norm.backward_elementwise, <<: *strided}}
