"""Kernel libraries, copied from beside the schemas that name them."""
