# An OpenCL backend. An MLP trains in its own kernels, and the built-in ones serve the rest.
schema_version: 1
backend: {name: ocl, devices: 8}
extends: numpy

driver:
  copy_from: ocl
  sources: [driver.cpp, pointwise.cpp, reductions.cpp]
  link_flags: [-lOpenCL]

vars:
  strided: &strided {dtypes: [float32], contiguous: false}
  pointwise: &pointwise {<<: *strided, inplace_safe: true}
  labelled: &labelled {dtypes: [float32], dtypes_of: {target: [int64]}}

ops:
  fill.Scalar: {device_kernel: {function: ocl_fill, <<: *pointwise}}
  zero: {device_kernel: {function: ocl_zero, <<: *pointwise}}
  add.Tensor: {device_kernel: {function: ocl_add, <<: *pointwise}}
  sub.Tensor: {device_kernel: {function: ocl_sub, <<: *pointwise}}
  mul.Tensor: {device_kernel: {function: ocl_mul, <<: *pointwise}}
  div.Tensor: {device_kernel: {function: ocl_div, <<: *pointwise}}
  sqrt: {device_kernel: {function: ocl_sqrt, <<: *pointwise}}
  addcmul: {device_kernel: {function: ocl_addcmul, <<: *pointwise}}
  addcdiv: {device_kernel: {function: ocl_addcdiv, <<: *pointwise}}
  lerp.Scalar: {device_kernel: {function: ocl_lerp, <<: *pointwise}}
  relu: {device_kernel: {function: ocl_relu, <<: *pointwise}}
  threshold_backward: {device_kernel: {function: ocl_threshold_backward, <<: *pointwise}}

  sum.dim_IntList: {device_kernel: {function: ocl_sum, <<: *strided}}
  mm: {device_kernel: {function: ocl_mm, <<: *strided}}
  bmm: {device_kernel: {function: ocl_mm, <<: *strided}}
  addmm: {device_kernel: {function: ocl_addmm, <<: *strided}}

  mse_loss: {device_kernel: {function: ocl_mse_loss, <<: *strided}}
  mse_loss_backward: {device_kernel: {function: ocl_mse_loss_backward, <<: *strided}}
  _log_softmax: {device_kernel: {function: ocl_log_softmax, dtypes: [float32]}}
  _log_softmax_backward_data:
    device_kernel: {function: ocl_log_softmax_backward, dtypes: [float32]}
  nll_loss_forward: {device_kernel: {function: ocl_nll_loss, <<: *labelled}}
  nll_loss_backward: {device_kernel: {function: ocl_nll_loss_backward, <<: *labelled}}
