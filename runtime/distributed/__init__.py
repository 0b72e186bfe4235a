"""Collectives through the host, which Gloo carries."""
