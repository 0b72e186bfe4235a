# The device of `pytest --strict-device`.
schema_version: 1
backend: {name: strict, devices: 2}
extends: numpy
# To a library's tests, it does not matter which operators have kernels.
fallback: allow
