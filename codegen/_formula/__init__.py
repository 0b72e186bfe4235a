"""The key `formula`: a per-element expression, type-checked once and printed for each target."""
