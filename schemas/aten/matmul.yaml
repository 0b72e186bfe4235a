# Matrix and vector products.
ops:
  mm: {same_dtype: [self, mat2]}
  bmm: {same_dtype: [self, mat2]}
  addmv: {same_dtype: [self, mat, vec], check: matmul.check_factors}
  baddbmm: {same_dtype: [self, batch1, batch2], check: matmul.check_factors}
  addbmm: {same_dtype: [self, batch1, batch2], check: matmul.check_factors}
  linalg_cross: {same_dtype: [self, other], apart: [self, other]}

  # The C++ meta function of addmm and _addmm_activation does not check the shape of the bias.
  addmm: {check: matmul.check_addmm}
  _addmm_activation: {check: matmul.check_addmm}

  # PyTorch's meta functions for these do tensor arithmetic, which imports Dynamo.
  dot: {meta: matmul.dot, same_dtype: [self, tensor]}
  vdot: {meta: matmul.dot, same_dtype: [self, other]}
  addr: {meta: matmul.addr, promote: common, out_dtype: cast}

  # PyTorch's meta functions enforce CUDA's restrictions, and so refuse calls that the CPU accepts.
  _scaled_mm: {meta: scaled_matmul.by_shape}
  _scaled_mm_v2: {meta: scaled_matmul.by_recipe}

  # PyTorch has no meta function for this operator.
  _compute_linear_combination: {meta: matmul.linear_combination}
