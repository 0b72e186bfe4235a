"""From a schema to a typed Backend, in which everything is decided. It holds no source text."""
