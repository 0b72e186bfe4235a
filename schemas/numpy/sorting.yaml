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

  isin.Tensor_Tensor:
    expr: np.isin(elements, test_elements, invert=invert)
    promote: common
  isin.Tensor_Scalar:
    expr: (elements == test_element) != invert
    promote: common
    operands: [elements, test_element]
  isin.Scalar_Tensor:
    expr: (test_elements == element).any() != invert
    promote: common
    operands: [element, test_elements]
    output: {dtype: bool}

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

  # A value is rounded to the half type of the sequence before it is compared.
  searchsorted.Tensor:
    kernel: searching.searchsorted
    promote: common
    operands: [sorted_sequence, self]
    widen: false
    dtypes: [floating, integer]
  searchsorted.Scalar:
    kernel: searching.searchsorted
    promote: common
    operands: [sorted_sequence, self]
    widen: false
    dtypes: [floating, integer]
  bucketize.Tensor:
    kernel: searching.bucketize
    promote: common
    widen: false
    dtypes: [floating, integer]
  bucketize.Scalar:
    kernel: searching.bucketize
    promote: common
    widen: false
    dtypes: [floating, integer]

  bincount:
    kernel: histograms.bincount
    dtypes: [integer]
    output:
      dtype: >-
        torch.int64 if weights is None or self.numel() == 0
        else torch.float32 if weights.dtype == torch.float32
        else torch.float64
  # Integers too, as on CUDA: mixture-of-experts models count their tokens so on any accelerator.
  histc: {kernel: histograms.histc, dtypes: [floating, integer]}
  histogram.bins_tensor:
    kernel: histograms.histogram
    same_dtype: [self, bins, weight]
    dtypes: [float32, float64]
  histogram.bin_ct:
    kernel: histograms.histogram_evenly
    same_dtype: [self, weight]
    dtypes: [float32, float64]
  _histogramdd_bin_edges: {kernel: histograms.bin_edges, dtypes: [float32, float64]}
  _histogramdd_from_bin_cts:
    kernel: histograms.histogramdd_evenly
    same_dtype: [self, weight]
    dtypes: [float32, float64]
  _histogramdd_from_bin_tensors:
    kernel: histograms.histogramdd
    same_dtype: [self, weight]
    dtypes: [float32, float64]
