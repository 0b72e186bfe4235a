"""The settings of the one backend in this process."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass
class Config:
    name: str = "privateuseone"
    package: str = __package__
    """The import name of the backend's package."""
    devices: int = 1
    capacity: int | None = None
    fallback: str = "warn"
    staging: str = "allow"
    dtypes: tuple[str, ...] | None = None
    """The dtypes that the device's tensors may have, including a narrowed int64. None means all."""
    narrows_int64: bool = False
    autocast_dtype: str | None = None
    owner_folder: str = "driver"
    """The import name, within the package, of the folder with the owner's Python code."""
    hooks: Mapping[str, str] = field(default_factory=dict)

    def has_dtype(self, name: str) -> bool:
        return self.dtypes is None or name in self.dtypes


config = Config()
"""A backend's `_config.py` fills this in, before it imports any other module of the runtime."""
