"""`backendgen wheel`. Only `libraries`, in a process of its own, imports torch."""
