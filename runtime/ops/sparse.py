"""Which operators on sparse tensors stay on the device.

A sparse tensor consists of dense tensors: its indices and its values. For the operators named here,
PyTorch has one function for the CPU and CUDA, which touches those dense tensors only through other
operators. That function therefore works on this device too. Any other sparse kernel may read memory
from the host, so it runs through the CPU fallback, on host copies.
"""

_STRUCTURE = """
    empty empty_like zeros clone zero_ resize_ resize_as_sparse_ sparse_resize_
    sparse_resize_and_clear_ _sparse_coo_tensor_with_dims _sparse_coo_tensor_with_dims_and_tensors
    sparse_dim dense_dim _dimI _dimV _nnz is_coalesced _coalesced_ is_pinned _pin_memory
"""
_VIEWS = """
    indices _indices values _values crow_indices col_indices ccol_indices row_indices
    permute select select_copy unsqueeze view_as_real view_as_complex _sparse_broadcast_to
"""
# Each of these applies the dense operator to the values. Its in-place form is included too.
_ON_VALUES = """
    abs angle asin asinh atan atanh ceil conj_physical _conj_physical deg2rad div erf erfinv expm1
    fill floor frac isinf isnan isneginf isposinf log1p nan_to_num neg normal pow rad2deg relu round
    sgn sign signbit sin sinh sqrt tan tanh trunc
"""
ON_ONE_DEVICE = {
    *(f"aten::{name}" for name in (_STRUCTURE + _VIEWS).split()),
    *(f"aten::{name}{suffix}" for name in _ON_VALUES.split() for suffix in ("", "_")),
}
ACROSS_DEVICES = {"aten::copy_", "aten::copy_sparse_to_sparse_"}
FROM_DENSE = {f"aten::_to_sparse{layout}" for layout in ("", "_csr", "_csc", "_bsr", "_bsc")}
