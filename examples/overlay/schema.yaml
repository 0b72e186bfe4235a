schema_version: 1
backend: {name: acme}
templates: templates

vars:
  licence: |
    Copyright Acme Devices.
    SPDX-License-Identifier: Apache-2.0

ops:
  add.Tensor:
    description: Adds a multiple of one tensor to another.
    expr: self + alpha * other
    vars: {unit: vector}
  mm:
    description: Multiplies two matrices.
    expr: self @ mat2
    vars: {unit: matrix}
  scaled_tanh:
    signature: (Tensor x, float scale=1.0) -> Tensor
    expr: scale * np.tanh(x)
    output: {like: x}
