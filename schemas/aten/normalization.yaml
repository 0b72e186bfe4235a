# Normalisation and softmax.
ops:
  _softmax_backward_data: {same_dtype: [grad_output, output]}
  _log_softmax_backward_data: {same_dtype: [grad_output, output]}
  _safe_softmax:
    output: {shape: self.shape, dtype: "self.dtype if dtype is None else dtype"}
    meta: none
  _masked_softmax: {output: {like: self}, meta: none}
  _masked_softmax_backward: {meta: none}
  # The composites of the layer and group norms save statistics in a dtype that the CPU's backward
  # refuses for half input.
  native_layer_norm:
    output:
      - {dtype: input}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
    unusable_composite: true
    meta: none
  native_layer_norm_backward:
    output:
      - {dtype: input}
      - {dtype: "(input if weight is None else weight).dtype"}
      - {dtype: "(input if bias is None else bias).dtype"}
    meta: none
  native_group_norm:
    output:
      - {dtype: input, memory_format: [input]}
      - {dtype: input}
      - {dtype: input}
    unusable_composite: true
    meta: none
  native_group_norm_backward:
    output:
      # FakeTensor promotes this one too; autograd then casts it to the input's dtype.
      - {dtype: "(input if weight is None else weight).dtype", memory_format: [input]}
      - {dtype: "(input if weight is None else weight).dtype"}
      - {dtype: "(input if weight is None else weight).dtype"}
    meta: none
  _weight_norm_interface:
    same_dtype: [v, g]
    output:
      - {}
      - {dtype: "torch.promote_types(g.dtype, torch.float32)"}
    meta: none
  _weight_norm_interface_backward: {meta: none}
  native_batch_norm:
    mutates: [running_mean, running_var]
    output:
      - {dtype: input, memory_format: [input]}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
    meta: none
  _native_batch_norm_legit:
    output:
      - {dtype: input, memory_format: [input]}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
    meta: none
  _native_batch_norm_legit.no_stats:
    output:
      - {dtype: input, memory_format: [input]}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
    meta: none
  _batch_norm_with_update:
    output:
      - {dtype: input, memory_format: [input]}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
      - {}
    meta: none
  native_batch_norm_backward:
    output:
      - {dtype: input, memory_format: [input]}
      - {dtype: "(input if weight is None else weight).dtype"}
      - {dtype: "(input if weight is None else weight).dtype"}
    meta: none
  batch_norm_backward:
    output:
      - {dtype: input, memory_format: [input]}
      - {dtype: weight}
      - {dtype: weight}
    meta: none
  batch_norm_update_stats:
    mutates: [running_mean, running_var]
    output:
      - {dtype: "(input if running_mean is None else running_mean).dtype"}
      - {dtype: "(input if running_mean is None else running_mean).dtype"}
    meta: none
  batch_norm_stats:
    output:
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
    meta: none
  batch_norm_gather_stats:
    mutates: [running_mean, running_var]
    output:
      - {dtype: mean}
      - {dtype: mean}
    meta: none
  batch_norm_gather_stats_with_counts:
    mutates: [running_mean, running_var]
    output:
      - {dtype: mean}
      - {dtype: mean}
    meta: none
  batch_norm_elemt: {output: {dtype: input, memory_format: [input]}, meta: none}
  batch_norm_backward_reduce:
    output:
      - {dtype: mean}
      - {dtype: mean}
      - {dtype: "(mean if weight is None else weight).dtype"}
      - {dtype: "(mean if weight is None else weight).dtype"}
    meta: none
  batch_norm_backward_elemt: {output: {dtype: input, memory_format: [input]}, meta: none}
