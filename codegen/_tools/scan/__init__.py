"""`backendgen scan`. Only `recorder` and `worker`, in a process of their own, import torch."""
