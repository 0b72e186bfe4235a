"""Autograd kernels for the schema's derivative formulas, and for operators that have none."""
