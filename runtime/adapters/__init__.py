"""Adapters that make other libraries find the device. Only `torch_<name>.adapters` imports them."""
