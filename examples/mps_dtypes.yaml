# pytest --strict-device=examples/mps_dtypes.yaml
# Apple's MPS has no float64, complex128 or float8, and refuses to make such a tensor.
schema_version: 1
backend:
  name: strict
  capacity: 4GiB
  dtypes: [bool, uint8, int8, int16, int32, int64, uint16, uint32, uint64,
           float16, bfloat16, float32, complex32, complex64]
extends: numpy
fallback: allow
