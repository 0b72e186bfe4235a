# Sorting, order statistics, searching, sets and histograms.
ops:
  # PyTorch's meta functions do not refuse an empty dimension. Those of median, mode and histc also
  # assume a CUDA device, and so raise under torch.use_deterministic_algorithms.
  kthvalue: {meta: sorting.kthvalue}
  median.dim: {meta: sorting.median}
  nanmedian.dim: {meta: sorting.median}
  mode:
    meta: sorting.mode
    # The composite for mode's out= form accepts only the devices that PyTorch itself ships.
    unusable_composite: true
  histc: {meta: sorting.histc}

  isin.Tensor_Tensor: {promote: common}
  isin.Tensor_Scalar: {promote: common, operands: [elements, test_element]}
  # The C++ meta function of this overload gives a shape that PyTorch's kernel then changes.
  isin.Scalar_Tensor:
    meta: sorting.isin
    structured: false
    promote: common
    operands: [element, test_elements]

  # PyTorch's meta functions make few of the checks.
  searchsorted.Tensor: &search
    meta: sorting.searchsorted
    promote: common
    operands: [sorted_sequence, self]
  searchsorted.Scalar: *search
  bucketize.Tensor: {meta: sorting.bucketize, promote: common}
  bucketize.Scalar: {meta: sorting.bucketize, promote: common}

  # PyTorch has no meta function for the rest.
  _unique:
    meta: none
    output:
      - &elements {shape: [None], dtype: self}
      - &inverse {shape: "self.shape if return_inverse else [0]", dtype: int64}
  _unique2:
    meta: none
    output: [*elements, *inverse, &counts {shape: [None], dtype: int64}]
  unique_dim: &of_slices
    check: sorting.check_unique_dim
    meta: none
    output:
      - shape: "[*self.shape[:dim], None, *self.shape[dim:][1:]]"
        dtype: self
      - {shape: ["self.size(dim)"], dtype: int64}
      - *counts
  unique_dim_consecutive: *of_slices
  unique_consecutive:
    check: sorting.check_unique_consecutive
    meta: none
    output:
      - shape: "[None] if dim is None else [*self.shape[:dim], None, *self.shape[dim:][1:]]"
        dtype: self
      - shape: >-
          (self.shape if return_inverse else [0])
          if dim is None or (dim == 0 and self.dim() == 1) else [self.size(dim)]
        dtype: int64
      - *counts

  bincount:
    check: sorting.check_bincount
    meta: none
    output:
      shape: [None]
      dtype: >-
        torch.int64 if weights is None or self.numel() == 0
        else torch.float32 if weights.dtype == torch.float32
        else torch.float64
  histogram.bins_tensor: {meta: sorting.histogram, same_dtype: [self, bins, weight]}
  histogram.bin_ct: {meta: sorting.histogram_evenly, same_dtype: [self, weight]}
  _histogramdd_bin_edges: {meta: sorting.bin_edges}
  _histogramdd_from_bin_cts: {meta: sorting.histogramdd_evenly, same_dtype: [self, weight]}
  _histogramdd_from_bin_tensors: {meta: sorting.histogramdd, same_dtype: [self, weight]}
