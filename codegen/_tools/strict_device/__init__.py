"""The pytest plug-in: `--strict-device` and `--as-cuda`."""
