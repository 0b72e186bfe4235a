"""Test a backend against PyTorch's operator database. Only `worker` imports torch."""
