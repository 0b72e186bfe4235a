"""Devices, memory, streams, generators and checkpoints."""
