"""The part of `fuzz` that runs beside torch and the backend, in a process of its own."""
