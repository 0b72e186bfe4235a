"""Importing this makes the device's name an `accelerator` of Lightning's Trainer and Fabric."""

from .._runtime.adapters.lightning import switch_on as _switch_on

_switch_on()
