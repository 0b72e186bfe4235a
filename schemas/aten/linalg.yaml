# Factorizations, solvers and eigenproblems.
ops:
  linalg_solve_triangular: {promote: common}
  triangular_solve: {same_dtype: [self, A]}
  cholesky: {out_dtype: cast}
  _cholesky_solve_helper: {same_dtype: [self, A]}
  cholesky_inverse: {out_dtype: cast}
  linalg_householder_product: {same_dtype: [input, tau], out_dtype: cast}

  # PyTorch's meta functions lack these checks.
  lu_unpack: {check: linalg.check_lu_unpack}
  _linalg_svd: {check: linalg.check_svd}
  ormqr: {check: linalg.check_ormqr, same_dtype: [self, input2, input3]}
  linalg_eig: {check: linalg.check_eig, out_dtype: cast}
  linalg_eigvals: {check: linalg.check_eig, out_dtype: cast}
  _linalg_eigvals: {check: linalg.check_eig}

  # PyTorch has no meta functions for geqrf and linalg_lstsq.
  geqrf: {meta: linalg.geqrf, out_dtype: cast}
  linalg_lstsq:
    meta: linalg.lstsq
    output: [{}, {dtype: self.dtype.to_real()}, {}, {}]
    same_dtype: [self, b]
    out_dtype: cast
