"""From the model to operators: what ATen says of each entry, and what serves it."""
