"""`backendgen scan`. Only `worker` and the modules it imports use torch, in their own process."""
