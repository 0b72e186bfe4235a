"""Operators, their contracts, and the ways that serve them."""
