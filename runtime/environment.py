"""The backend's settings in environment variables."""

import os

from .config import config

_SWITCH = {"1": True, "true": True, "on": True, "0": False, "false": False, "off": False}


def read_choice(setting: str, choices: tuple[str, ...], default: str) -> str:
    variable = f"TORCH_{config.name.upper()}_{setting}"
    value = os.environ.get(variable, "").strip().lower() or default
    if value not in choices:
        raise ValueError(f"{variable} is {value!r}. Set it to one of: {', '.join(choices)}.")
    return value


def read_switch(setting: str) -> bool:
    return _SWITCH[read_choice(setting, tuple(_SWITCH), "0")]
