"""Autograd kernels for the schema's derivative formulas, and for their absence."""
