"""Copies of the kernel modules that lie beside the schema, or beside those that it extends."""
