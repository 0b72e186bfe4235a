"""Importing this module makes code that was written for CUDA run on the device."""

from .._runtime.adapters.cuda import switch_on

switch_on()
