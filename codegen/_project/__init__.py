"""Bringing a folder up to date with the emitted files, without losing the user's work."""
