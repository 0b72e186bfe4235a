# Sorting, order statistics, searching, sets and histograms.
schema_version: 1

ops:
  sort.stable: {launcher: {function: sorting.sort, contiguous: true}}
  mode: {launcher: {function: sorting.mode, contiguous: true}}
  topk: {launcher: &numbers {function: sorting.topk, contiguous: true, dtypes: [floating, integer]}}
  kthvalue: {launcher: {<<: *numbers, function: sorting.kthvalue}}
  median: {launcher: {<<: *numbers, function: sorting.median}}
  nanmedian: {launcher: {<<: *numbers, function: sorting.nanmedian}}
  median.dim: {launcher: {<<: *numbers, function: sorting.median_dim}}
  nanmedian.dim: {launcher: {<<: *numbers, function: sorting.nanmedian_dim}}

  searchsorted.Tensor: {launcher: {<<: *numbers, function: searching.searchsorted}}
  searchsorted.Scalar: {launcher: {<<: *numbers, function: searching.searchsorted}}
  bucketize.Tensor: {launcher: {<<: *numbers, function: searching.bucketize}}
  bucketize.Scalar: {launcher: {<<: *numbers, function: searching.bucketize}}

  isin.Tensor_Tensor: {launcher: {<<: *numbers, function: searching.isin}}
  isin.Tensor_Scalar: {launcher: searching.isin_number}
  isin.Scalar_Tensor: {launcher: searching.number_isin}

  _unique: {launcher: unique.unique}
  _unique2: {launcher: unique.unique_with_counts}
  unique_dim: {launcher: unique.unique_dim}
  unique_consecutive: {launcher: unique.unique_consecutive}
  unique_dim_consecutive: {launcher: unique.unique_dim_consecutive}

  bincount: {launcher: {function: histograms.bincount, contiguous: true, dtypes: [integer]}}
  # histc takes integers, as on CUDA: mixture-of-experts models use it to count tokens per expert.
  histc: {launcher: {<<: *numbers, function: histograms.histc}}
  histogram.bins_tensor:
    launcher: &edges {function: histograms.histogram, contiguous: true, dtypes: [float32, float64]}
  histogram.bin_ct: {launcher: {<<: *edges, function: histograms.histogram_evenly}}
  _histogramdd_bin_edges: {launcher: {<<: *edges, function: histograms.bin_edges}}
  _histogramdd_from_bin_cts: {launcher: {<<: *edges, function: histograms.histogramdd_evenly}}
  _histogramdd_from_bin_tensors: {launcher: {<<: *edges, function: histograms.histogramdd}}
