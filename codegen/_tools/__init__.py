"""The tools that work on a planned or an installed backend, and are no part of generating it."""
