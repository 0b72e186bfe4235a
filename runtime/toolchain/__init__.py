"""Compiling the bridge and the driver, into a cache."""
