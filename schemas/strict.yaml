# The device of `pytest --strict-device`.
schema_version: 1
# Without a capacity, a test that fills the device would fill the host.
backend: {name: strict, devices: 2, capacity: 4GiB}
extends: numpy
# A library's tests should not fail because this device lacks a kernel.
fallback: allow
