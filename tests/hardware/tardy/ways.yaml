# The tardy device with more kernels, none of which has an `output` rule.
schema_version: 1
backend: {name: tardy, devices: 2}
extends: schema.yaml
staging: warn

driver:
  copy_from: driver
  sources: [driver.cpp, kernels.cpp, ways.cpp]
  compile_flags: -DCAPACITY_MIB=64 -O1

ops:
  arange.start_step: {device_kernel: {function: tardy_arange, dtypes: [float32]}}
  max: {device_kernel: {function: tardy_max, dtypes: [float32]}}
  index_select:
    device_kernel: {function: tardy_index_select, dtypes: [float32], dtypes_of: {index: [int64]}}
  embedding:
    device_kernel: {function: tardy_embedding, dtypes: [float32], dtypes_of: {indices: [int64]}}
  neg:
    accuracy: {rtol: 0.5}
    device_kernel:
      - {function: tardy_neg_short, dtypes: [float32], accuracy: {atol: 1}}
      - {function: tardy_neg_int, dtypes: [int32]}
      - {function: tardy_neg, dtypes: [float32]}
