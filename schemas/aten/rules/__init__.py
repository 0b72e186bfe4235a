"""The functions that contracts name. They see only torch, and no backend."""
