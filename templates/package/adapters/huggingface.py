"""Importing this makes transformers, accelerate and peft use the device as they would a GPU."""

from .._runtime.adapters.huggingface import switch_on as _switch_on

_switch_on()
