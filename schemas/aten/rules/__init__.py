"""The functions that contracts name. They may import torch, but nothing of a backend."""
