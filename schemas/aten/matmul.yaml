# Matrix and vector products.
ops:
  mm: {same_dtype: [self, mat2]}
  bmm: {same_dtype: [self, mat2]}
  addmv: {same_dtype: [self, mat, vec], check: matmul.check_factors}
  baddbmm: {same_dtype: [self, batch1, batch2], check: matmul.check_factors}
  addbmm: {same_dtype: [self, batch1, batch2], check: matmul.check_factors}
  linalg_cross: {same_dtype: [self, other], apart: [self, other]}

  # Their C++ meta function leaves the shape of the bias unchecked.
  addmm: {check: matmul.check_addmm}
  _addmm_activation: {check: matmul.check_addmm}

  # PyTorch's meta functions do arithmetic, which loads Dynamo.
  dot: {meta: matmul.dot, same_dtype: [self, tensor]}
  vdot: {meta: matmul.dot, same_dtype: [self, other]}
  addr: {meta: matmul.addr, promote: common, out_dtype: cast}

  # PyTorch's meta functions make CUDA's checks, which the CPU's arguments need not pass.
  _scaled_mm: {meta: scaled_matmul.by_shape}
  _scaled_mm_v2: {meta: scaled_matmul.by_recipe}

  # PyTorch has none.
  _compute_linear_combination: {meta: matmul.linear_combination}
