# An OpenCL backend. Its kernels are generated, except relu, which shows how to replace one.
schema_version: 1
backend: {name: ocl, devices: 8}
extends: [numpy, portable]

driver:
  language: opencl
  copy_from: ocl
  sources: [driver.cpp, relu.cpp]
  link_flags: [-lOpenCL]

ops:
  relu:
    device_kernel: {function: ocl_relu, dtypes: [float32], contiguous: false, inplace_safe: true}
