# Matrix and vector products.
ops:
  mm: {same_dtype: [self, mat2]}
  bmm: {same_dtype: [self, mat2]}
  addmv: {same_dtype: [self, mat, vec]}
  baddbmm: {same_dtype: [self, batch1, batch2]}
  addbmm: {same_dtype: [self, batch1, batch2], meta: none}
  addr: {promote: common, out_dtype: cast, meta: none}
  dot: {same_dtype: [self, tensor]}
  vdot: {same_dtype: [self, other], meta: none}
  linalg_cross: {same_dtype: [self, other]}
  _int_mm: {meta: none}
  _weight_int8pack_mm: {meta: none}
  _compute_linear_combination: {meta: none}
