# Sorting, order statistics, searching, sets and histograms.
ops:
  kthvalue: {meta: none}
  median: {meta: none}
  nanmedian: {meta: none}
  median.dim: {meta: none}
  nanmedian.dim: {meta: none}
  # Its composite out= form accepts only the devices that PyTorch itself ships.
  mode: {unusable_composite: true, meta: none}
  isin.Tensor_Tensor: {promote: common}
  isin.Tensor_Scalar: {promote: common, operands: [elements, test_element]}
  # Its C++ meta function gives a shape that its kernel then changes.
  isin.Scalar_Tensor:
    promote: common
    operands: [element, test_elements]
    output: {dtype: bool}
    structured: false
    meta: none
  _unique: {meta: none}
  _unique2: {meta: none}
  unique_dim: {meta: none}
  unique_consecutive: {meta: none}
  unique_dim_consecutive: {meta: none}
  searchsorted.Tensor: {promote: common, operands: [sorted_sequence, self], meta: none}
  searchsorted.Scalar: {promote: common, operands: [sorted_sequence, self], meta: none}
  bucketize.Tensor: {promote: common, meta: none}
  bucketize.Scalar: {promote: common, meta: none}
  bincount:
    output:
      dtype: >-
        torch.int64 if weights is None or self.numel() == 0
        else torch.float32 if weights.dtype == torch.float32
        else torch.float64
    meta: none
  histc: {meta: none}
  histogram.bins_tensor: {same_dtype: [self, bins, weight], meta: none}
  histogram.bin_ct: {same_dtype: [self, weight], meta: none}
  _histogramdd_bin_edges: {meta: none}
  _histogramdd_from_bin_cts: {same_dtype: [self, weight], meta: none}
  _histogramdd_from_bin_tensors: {same_dtype: [self, weight], meta: none}
