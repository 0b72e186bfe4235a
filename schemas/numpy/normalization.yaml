# Normalisation and softmax.
schema_version: 1

ops:
  _softmax: {kernel: softmax.softmax, dtypes: [floating], inplace_safe: true}
  _softmax_backward_data: {kernel: softmax.softmax_backward, dtypes: [floating]}
  _log_softmax: {kernel: softmax.log_softmax, dtypes: [floating]}
  _log_softmax_backward_data: {kernel: softmax.log_softmax_backward, dtypes: [floating]}
  _safe_softmax: {kernel: softmax.safe_softmax}
  _masked_softmax: {kernel: softmax.masked_softmax, dtypes: [floating]}
  _masked_softmax_backward: {kernel: softmax.masked_softmax_backward, dtypes: [floating]}

  native_layer_norm: {kernel: normalization.layer_norm, dtypes: [floating]}
  native_layer_norm_backward: {kernel: normalization.layer_norm_backward, dtypes: [floating]}
  native_group_norm: {kernel: normalization.group_norm, dtypes: [floating]}
  native_group_norm_backward: {kernel: normalization.group_norm_backward, dtypes: [floating]}
  _weight_norm_interface: {kernel: normalization.weight_norm, dtypes: [floating]}
  _weight_norm_interface_backward: {kernel: normalization.weight_norm_backward, dtypes: [floating]}

  native_batch_norm: {kernel: batch_norm.batch_norm, dtypes: [floating]}
  _native_batch_norm_legit: {kernel: batch_norm.batch_norm, dtypes: [floating]}
  _native_batch_norm_legit.no_stats: {kernel: batch_norm.batch_norm_no_stats, dtypes: [floating]}
  _batch_norm_with_update: {kernel: batch_norm.batch_norm_with_update, dtypes: [floating]}
  native_batch_norm_backward: {kernel: batch_norm.batch_norm_backward, dtypes: [floating]}
  batch_norm_backward: {kernel: batch_norm.batch_norm_backward, dtypes: [floating]}
  batch_norm_update_stats: {kernel: batch_norm.update_stats, dtypes: [floating]}

  # The steps of nn.SyncBatchNorm, which the CPU does not have.
  batch_norm_stats: {kernel: batch_norm.stats, dtypes: [floating]}
  batch_norm_gather_stats: {kernel: batch_norm.gather_stats, dtypes: [floating]}
  batch_norm_gather_stats_with_counts: {kernel: batch_norm.gather_stats, dtypes: [floating]}
  batch_norm_elemt: {kernel: batch_norm.elementwise, dtypes: [floating]}
  batch_norm_backward_reduce: {kernel: batch_norm.backward_reduce, dtypes: [floating]}
  batch_norm_backward_elemt: {kernel: batch_norm.backward_elementwise, dtypes: [floating]}
