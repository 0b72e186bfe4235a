# A backend for NVIDIA's GPUs, in a language that an overlay adds. It has been compiled, never run.
schema_version: 1
backend: {name: nv, devices: 8}
extends: [numpy, portable]
templates: templates

driver:
  language: cuda
  copy_from: driver
  sources: [driver.cpp]
  compile_flags: [-I$CUDA_HOME/include]
  link_flags: [-L$CUDA_HOME/lib64, -lcudart, "-Wl,-rpath,$CUDA_HOME/lib64"]
