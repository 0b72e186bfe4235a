# Sorting, order statistics, searching, sets and histograms.
schema_version: 1

ops:
  sort.stable: {kernel: sorting.sort, dtypes: [floating, integer, bool]}
  topk: {kernel: sorting.topk, dtypes: [floating, integer]}
  kthvalue: {kernel: sorting.kthvalue, dtypes: [floating, integer]}
  median: {kernel: sorting.median, dtypes: [floating, integer]}
  nanmedian: {kernel: sorting.nanmedian, dtypes: [floating, integer]}
  median.dim: {kernel: sorting.median_dim, dtypes: [floating, integer]}
  nanmedian.dim: {kernel: sorting.nanmedian_dim, dtypes: [floating, integer]}
  mode: {kernel: sorting.mode, dtypes: [floating, integer, bool]}

  isin.Tensor_Tensor: {kernel: searching.isin}
  isin.Tensor_Scalar: {expr: (elements == test_element) != invert}
  isin.Scalar_Tensor: {expr: (test_elements == element).any() != invert}

  _unique: {kernel: unique.unique, dtypes: [floating, integer, bool]}
  _unique2: {kernel: unique.unique_with_counts, dtypes: [floating, integer, bool]}
  unique_dim:
    kernel: unique.unique_dim
    dtypes: [floating, integer, bool]
    output: &slices_outermost [{memory_format: torch.preserve_format}, {}, {}]
  unique_consecutive:
    kernel: unique.unique_consecutive
    dtypes: [floating, integer, bool]
    output: *slices_outermost
  unique_dim_consecutive:
    kernel: unique.unique_dim_consecutive
    dtypes: [floating, integer, bool]
    output: *slices_outermost

  # Not widened, because a value must be rounded to the sequence's half type before it is compared.
  searchsorted.Tensor: {kernel: searching.searchsorted, widen: false, dtypes: [floating, integer]}
  searchsorted.Scalar: {kernel: searching.searchsorted, widen: false, dtypes: [floating, integer]}
  bucketize.Tensor: {kernel: searching.bucketize, widen: false, dtypes: [floating, integer]}
  bucketize.Scalar: {kernel: searching.bucketize, widen: false, dtypes: [floating, integer]}

  bincount: {kernel: histograms.bincount, dtypes: [integer]}
  # histc takes integers, as on CUDA: mixture-of-experts models use it to count tokens per expert.
  histc: {kernel: histograms.histc, dtypes: [floating, integer]}
  histogram.bins_tensor: {kernel: histograms.histogram, dtypes: [float32, float64]}
  histogram.bin_ct: {kernel: histograms.histogram_evenly, dtypes: [float32, float64]}
  _histogramdd_bin_edges: {kernel: histograms.bin_edges, dtypes: [float32, float64]}
  _histogramdd_from_bin_cts: {kernel: histograms.histogramdd_evenly, dtypes: [float32, float64]}
  _histogramdd_from_bin_tensors: {kernel: histograms.histogramdd, dtypes: [float32, float64]}
