# Factorizations, solvers and eigenproblems, in the four dtypes that LAPACK has.
ops:
  linalg_solve_triangular: {promote: common, meta: none}
  triangular_solve: {same_dtype: [self, A]}
  cholesky: {out_dtype: cast, meta: none}
  _cholesky_solve_helper: {same_dtype: [self, A], meta: none}
  cholesky_inverse: {out_dtype: cast, meta: none}
  geqrf: {out_dtype: cast, meta: none}
  linalg_householder_product: {same_dtype: [input, tau], out_dtype: cast, meta: none}
  ormqr: {same_dtype: [self, input2, input3], meta: none}
  linalg_lstsq: {same_dtype: [self, b], out_dtype: cast, meta: none}
  linalg_eig: {out_dtype: cast, meta: none}
  _linalg_eigvals: {meta: none}
  linalg_eigvals: {out_dtype: cast, meta: none}
  linalg_matrix_exp: {meta: none}
