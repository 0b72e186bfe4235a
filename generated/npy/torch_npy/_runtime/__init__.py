"""The operator runtime: what is written once for all kernels."""
