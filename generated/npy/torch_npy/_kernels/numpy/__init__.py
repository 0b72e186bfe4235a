"""The built-in kernels: plain functions of NumPy arrays."""
