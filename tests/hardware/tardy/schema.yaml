schema_version: 1
backend: {name: tardy, devices: 2}
extends: numpy

driver:
  copy_from: driver
  sources: [driver.cpp, kernels.cpp]
  compile_flags: -DCAPACITY_MIB=64 -O1

ops:
  add.Tensor: {device_kernel: {function: tardy_add, dtypes: [float32], inplace_safe: true}}
  mul.Tensor: {device_kernel: {function: tardy_mul, dtypes: [float16, float32]}}
  cumsum: {device_kernel: {function: tardy_cumsum, dtypes: [float32]}}

  square:
    signature: (Tensor x) -> Tensor
    device_kernel: {function: tardy_square, dtypes: [float32]}
    output: {like: x}
    derivatives: {x: 2 * grad * x}
  accumulate:
    signature: (Tensor(a!) total, Tensor[] terms) -> ()
    device_kernel: {function: tardy_accumulate, dtypes: [float32]}
  describe:
    signature: >-
      (Tensor x, Tensor? absent, int register, float? ratio, bool flag, Scalar number, int[] sizes,
      float[]? scales, bool[2] mask, Device? device, str? mode, ScalarType? dtype,
      Generator? generator=None) -> ()
    device_kernel: {function: tardy_describe, dtypes: [integer], contiguous: false}
