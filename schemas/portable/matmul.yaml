# Matrix and vector products. PyTorch's composites build matmul, linear, mv and einsum on these.
schema_version: 1

vars:
  numbers: &numbers {dtypes: [floating, int8, uint8, int16, int32, int64]}

ops:
  mm: {launcher: {function: matmul.mm, <<: *numbers}}
  bmm: {launcher: {function: matmul.mm, <<: *numbers}}
  addmm: {launcher: {function: matmul.addmm, <<: *numbers}}
  baddbmm: {launcher: {function: matmul.addmm, <<: *numbers}}
  addbmm: {launcher: {function: matmul.addbmm, <<: *numbers}}
  addmv: {launcher: {function: matmul.addmv, <<: *numbers}}
  _addmm_activation: {launcher: {function: matmul.addmm_activation, dtypes: [floating]}}
  dot: {launcher: {function: matmul.dot, <<: *numbers}}
  vdot: {launcher: {function: matmul.dot, <<: *numbers}}
  addr:
    launcher: {function: matmul.addr, dtypes: [floating, int8, uint8, int16, int32, int64, bool]}
    output: {memory_format: torch.preserve_format}
  linalg_cross: {launcher: {function: matmul.cross, <<: *numbers}}
  _int_mm: {launcher: matmul.int_mm}
  _weight_int8pack_mm: {launcher: {function: matmul.weight_int8pack_mm, dtypes: [floating]}}
  _compute_linear_combination:
    launcher: {function: matmul.linear_combination, contiguous: true, <<: *numbers}
