# Normalisation and softmax. PyTorch's Python meta functions are not used, because they are slow to
# load and most models call these operators.
ops:
  _softmax_backward_data: {same_dtype: [grad_output, output]}
  _log_softmax_backward_data:
    same_dtype: [grad_output, output]
    check: normalization.check_log_softmax_backward
  _safe_softmax: {meta: normalization.safe_softmax}
  _masked_softmax: {check: normalization.check_masked_softmax, meta: none, output: {like: self}}
  _masked_softmax_backward:
    same_dtype: [grad_output, output]
    meta: normalization.masked_softmax_backward

  # The composites of the layer and group norms save statistics in a dtype that the CPU's backward
  # refuses for half input.
  native_layer_norm: {meta: normalization.layer_norm, unusable_composite: true}
  native_layer_norm_backward: {meta: normalization.layer_norm_backward}
  native_group_norm:
    meta: normalization.group_norm
    output: &first_in_input_format [{memory_format: [input]}, {}, {}]
    unusable_composite: true
  native_group_norm_backward:
    meta: normalization.group_norm_backward
    output: *first_in_input_format
  _weight_norm_interface: {same_dtype: [v, g], meta: normalization.weight_norm}
  _weight_norm_interface_backward: {meta: normalization.weight_norm_backward}

  native_batch_norm:
    mutates: [running_mean, running_var]
    meta: normalization.batch_norm
    output: *first_in_input_format
  _native_batch_norm_legit: {meta: normalization.batch_norm, output: *first_in_input_format}
  _native_batch_norm_legit.no_stats:
    meta: normalization.batch_norm_no_stats
    output: *first_in_input_format
  _batch_norm_with_update:
    meta: normalization.batch_norm_with_update
    output: [{memory_format: [input]}, {}, {}, {}]
  native_batch_norm_backward:
    meta: normalization.batch_norm_backward
    output: *first_in_input_format
  batch_norm_backward: {meta: normalization.batch_norm_backward, output: *first_in_input_format}
  batch_norm_update_stats: {mutates: [running_mean, running_var], meta: normalization.update_stats}

  # The steps of nn.SyncBatchNorm follow CUDA, as the CPU does not have them.
  batch_norm_stats: {meta: normalization.stats}
  batch_norm_gather_stats: {mutates: [running_mean, running_var], meta: normalization.gather_stats}
  batch_norm_gather_stats_with_counts:
    mutates: [running_mean, running_var]
    meta: normalization.gather_stats
  batch_norm_elemt: {meta: normalization.elementwise, output: {memory_format: [input]}}
  batch_norm_backward_reduce: {meta: normalization.backward_reduce}
  batch_norm_backward_elemt:
    meta: normalization.backward_elementwise
    output: {memory_format: [input]}
