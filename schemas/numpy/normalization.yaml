# Normalisation and softmax.
schema_version: 1

ops:
  _softmax: {kernel: softmax.softmax, dtypes: [floating], inplace_safe: true}
  _softmax_backward_data:
    kernel: softmax.softmax_backward
    dtypes: [floating]
    same_dtype: [grad_output, output]
  _log_softmax: {kernel: softmax.log_softmax, dtypes: [floating]}
  _log_softmax_backward_data:
    kernel: softmax.log_softmax_backward
    dtypes: [floating]
    same_dtype: [grad_output, output]
  _safe_softmax:
    kernel: softmax.safe_softmax
    output: {shape: self.shape, dtype: "self.dtype if dtype is None else dtype"}
  _masked_softmax: {kernel: softmax.masked_softmax, dtypes: [floating], output: {like: self}}
  _masked_softmax_backward: {kernel: softmax.masked_softmax_backward, dtypes: [floating]}

  # Half-precision input may come with float32 parameters. The forward kernels see the true dtypes,
  # to refuse any other mixture. The saved statistics have the dtypes that FakeTensor predicts for
  # an accelerator, which are not always the CPU's.
  native_layer_norm:
    kernel: normalization.layer_norm
    dtypes: [floating]
    widen: false
    output:
      - {dtype: input}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
  native_layer_norm_backward:
    kernel: normalization.layer_norm_backward
    dtypes: [floating]
    output:
      - {dtype: input}
      - {dtype: "(input if weight is None else weight).dtype"}
      - {dtype: "(input if bias is None else bias).dtype"}
  native_group_norm:
    kernel: normalization.group_norm
    dtypes: [floating]
    widen: false
    output:
      - {dtype: input, memory_format: [input]}
      - {dtype: input}
      - {dtype: input}
  native_group_norm_backward:
    kernel: normalization.group_norm_backward
    dtypes: [floating]
    output:
      # FakeTensor promotes this one too; autograd then casts it to the input's dtype.
      - {dtype: "(input if weight is None else weight).dtype", memory_format: [input]}
      - {dtype: "(input if weight is None else weight).dtype"}
      - {dtype: "(input if weight is None else weight).dtype"}
  _weight_norm_interface:
    kernel: normalization.weight_norm
    dtypes: [floating]
    same_dtype: [v, g]
    output:
      - {}
      - {dtype: "torch.promote_types(g.dtype, torch.float32)"}
  _weight_norm_interface_backward: {kernel: normalization.weight_norm_backward, dtypes: [floating]}

  native_batch_norm:
    kernel: batch_norm.batch_norm
    dtypes: [floating]
    mutates: [running_mean, running_var]
    widen: false
    output:
      - {dtype: input, memory_format: [input]}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
  _native_batch_norm_legit:
    kernel: batch_norm.batch_norm
    dtypes: [floating]
    widen: false
    output:
      - {dtype: input, memory_format: [input]}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
  _native_batch_norm_legit.no_stats:
    kernel: batch_norm.batch_norm_no_stats
    dtypes: [floating]
    widen: false
    output:
      - {dtype: input, memory_format: [input]}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
  _batch_norm_with_update:
    kernel: batch_norm.batch_norm_with_update
    dtypes: [floating]
    widen: false
    output:
      - {dtype: input, memory_format: [input]}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
      - {}
  native_batch_norm_backward:
    kernel: batch_norm.batch_norm_backward
    dtypes: [floating]
    output:
      - {dtype: input, memory_format: [input]}
      - {dtype: "(input if weight is None else weight).dtype"}
      - {dtype: "(input if weight is None else weight).dtype"}
  batch_norm_backward:
    kernel: batch_norm.batch_norm_backward
    dtypes: [floating]
    output:
      - {dtype: input, memory_format: [input]}
      - {dtype: weight}
      - {dtype: weight}
  batch_norm_update_stats:
    kernel: batch_norm.update_stats
    dtypes: [floating]
    mutates: [running_mean, running_var]
    output:
      - {dtype: "(input if running_mean is None else running_mean).dtype"}
      - {dtype: "(input if running_mean is None else running_mean).dtype"}

  # The steps of nn.SyncBatchNorm, which the CPU does not have.
  batch_norm_stats:
    kernel: batch_norm.stats
    dtypes: [floating]
    output:
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
      - {dtype: "torch.promote_types(input.dtype, torch.float32)"}
  batch_norm_gather_stats:
    kernel: batch_norm.gather_stats
    dtypes: [floating]
    mutates: [running_mean, running_var]
    output:
      - {dtype: mean}
      - {dtype: mean}
  batch_norm_gather_stats_with_counts:
    kernel: batch_norm.gather_stats
    dtypes: [floating]
    mutates: [running_mean, running_var]
    output:
      - {dtype: mean}
      - {dtype: mean}
  batch_norm_elemt:
    kernel: batch_norm.elementwise
    dtypes: [floating]
    output: {dtype: input, memory_format: [input]}
  batch_norm_backward_reduce:
    kernel: batch_norm.backward_reduce
    dtypes: [floating]
    output:
      - {dtype: mean}
      - {dtype: mean}
      - {dtype: "(mean if weight is None else weight).dtype"}
      - {dtype: "(mean if weight is None else weight).dtype"}
  batch_norm_backward_elemt:
    kernel: batch_norm.backward_elementwise
    dtypes: [floating]
    output: {dtype: input, memory_format: [input]}
