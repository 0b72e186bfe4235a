"""The settings of the one backend in this process."""

from dataclasses import dataclass


@dataclass
class Config:
    name: str = "privateuseone"
    package: str = __package__
    """The import name of the backend's package."""
    devices: int = 1
    capacity: int | None = None
    fallback: str = "warn"
    staging: str = "allow"


config = Config()
"""A backend's `_config.py` fills this in, before it imports any other module of the runtime."""
