# Matrix and vector products. PyTorch's composites build matmul, linear, mv and einsum on these.
schema_version: 1

ops:
  mm: {kernel: matmul.mm, dtypes: [floating, complex, integer]}
  bmm: {kernel: matmul.mm, dtypes: [floating, complex, integer]}
  addmm: {kernel: matmul.addmm, dtypes: [floating, complex, integer]}
  _addmm_activation: {kernel: matmul.addmm_activation, dtypes: [floating]}
  addmv: {kernel: matmul.addmm, dtypes: [floating, complex, integer]}
  baddbmm: {kernel: matmul.addmm, dtypes: [floating, complex, integer]}
  addbmm: {kernel: matmul.addbmm, dtypes: [floating, complex, integer]}
  addr: {kernel: matmul.addr, output: {memory_format: torch.preserve_format}}
  dot: {expr: "np.dot(self, tensor)", dtypes: [floating, complex, integer]}
  vdot: {expr: "np.vecdot(self, other)", dtypes: [floating, complex, integer]}
  linalg_cross: {kernel: matmul.cross, dtypes: [floating, complex, integer]}
  _int_mm: {kernel: matmul.int_mm}
  _weight_int8pack_mm: {kernel: matmul.weight_int8pack_mm, dtypes: [floating]}
  _scaled_mm: {kernel: matmul.scaled_mm}
  _scaled_mm_v2: {kernel: matmul.scaled_mm_by_recipe}
  _compute_linear_combination: {kernel: matmul.linear_combination}
